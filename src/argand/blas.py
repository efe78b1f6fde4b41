"""Keeps SciPy's BLAS threads out of torch's way.

After a call they spin for a tenth of a second, and torch's own threads then wait for a core.
"""

import functools
from contextlib import AbstractContextManager
from typing import Any

import scipy.linalg  # noqa: F401  (loads the library that is to be limited)
from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[Any]:
    """For short calls to SciPy between torch's operations."""
    limit: AbstractContextManager[Any] = _libraries().limit(limits=1)
    return limit


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController().select(prefix="libscipy_openblas")
