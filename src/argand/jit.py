"""Compiles Numba kernels, and shares their work between threads.

Kernels release the GIL and run on Python threads. Numba's own thread pools are avoided: they
abort after a fork, or when two threads of a server call a kernel at once.
"""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., object])

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Kernel) -> Kernel:
    """Compile `function` on first use, and keep the machine code on disk."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Kernel, compiler(function))


def in_threads(work: Callable[[int, int], object], size: int, threads: int) -> None:
    """Call `work(start, stop)` on even parts of `range(size)`, one part for each thread."""
    threads = max(1, min(threads, size))
    first, *others = itertools.pairwise(size * i // threads for i in range(threads + 1))
    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(work, *part) for part in others]
        work(*first)
        for part in running:
            part.result()
