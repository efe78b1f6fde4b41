"""Compiles Numba kernels, on first use, and keeps their machine code on disk.

Kernels release the GIL, and `argand.nn.kernels.threads` shares out their work. Numba's own thread
pools are avoided: they abort after a fork, or when two threads of a server call a kernel at once.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., object])

_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    # A kernel that another calls is optimised twice, alone and in its caller. The process that
    # compiles them would run the first copy, and later ones the second, which rounds differently.
    "forceinline": True,
    # Sums may be reordered and fused, but NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}


def kernel(function: Kernel) -> Kernel:
    return cast(Kernel, numba.njit(**_OPTIONS)(function))


def borrowing_kernel(function: Kernel) -> Kernel:
    """A kernel that allocates no array, and so need not count references on each inner call."""
    return cast(Kernel, numba.njit(**_OPTIONS, _nrt=False)(function))


def inlined(function: Kernel) -> Kernel:
    """A step of an inner loop that only kernels call. It allocates no array."""
    return cast(Kernel, numba.extending.register_jitable(forceinline=True, _nrt=False)(function))
