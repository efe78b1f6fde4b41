"""Shares a kernel's work between torch's own threads.

After each of torch's operations, its OpenMP threads spin for some milliseconds. Any other thread
would have to fight them for a core, so a kernel that runs between two operations joins them.
As with torch itself, a forked process must keep to one thread, which a `DataLoader` sees to.
"""

import ctypes
import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# The entry point behind `#pragma omp parallel`, from the runtime that torch is linked to. Where
# there is none of that name, as on Windows, Python's threads stand in.
_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def in_torch_threads(work: Callable[[int, int], object], size: int, threads: int) -> None:
    """Call `work(start, stop)` on even parts of `range(size)`. It must not call torch."""
    threads = max(1, min(threads, size))
    if threads == 1:
        work(0, size)
        return
    parts = iter(list(itertools.pairwise(size * i // threads for i in range(threads + 1))))
    errors: list[BaseException] = []

    def take_parts(_: object) -> None:
        try:
            for part in parts:
                work(*part)
        except BaseException as error:  # ctypes would only print it
            errors.append(error)

    if _parallel is None:
        with ThreadPoolExecutor(threads) as pool:
            pool.map(take_parts, range(threads))
    else:  # the whole team, since a smaller one would make OpenMP end the other threads
        _parallel(_Task(take_parts), None, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]
