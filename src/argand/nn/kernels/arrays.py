"""Hands tensors to kernels as dense arrays, and shares the work between threads."""

from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from argand.nn.kernels.threads import in_torch_threads

Array = NDArray[Any]

# Below this many values, waking a thread costs more than it saves.
_VALUES_PER_THREAD = 1 << 15


def to_array(tensor: Tensor, channels_last: bool = False) -> Array:
    """`tensor` as a C-ordered array, with axis 1 moved to the end if `channels_last`."""
    return (tensor.movedim(1, -1) if channels_last else tensor).contiguous().numpy(force=True)


def to_tensor(array: Array, channels_last: bool = False) -> Tensor:
    """The inverse of `to_array`. Autograd sees no view, so the result may be changed in place."""
    if channels_last:
        array = array.transpose(0, -1, *range(1, array.ndim - 1))
    return torch.from_numpy(array)


def run(kernel: Callable[..., Array | None], units: int, data: Array, *arguments: object) -> Any:
    """Call `kernel(start, stop, data, *arguments)` over `range(units)`, and sum what it returns."""
    if data.size < 2 * _VALUES_PER_THREAD:
        return kernel(0, units, data, *arguments)
    results: dict[int, Array | None] = {}

    def work(start: int, stop: int) -> None:
        results[start] = kernel(start, stop, data, *arguments)

    in_torch_threads(work, units, thread_count(data))
    # In a fixed order, so that rounding does not depend on which thread finished first.
    return sum(part for _, part in sorted(results.items()) if part is not None)


def thread_count(data: Array) -> int:
    return max(1, min(torch.get_num_threads(), data.size // _VALUES_PER_THREAD))
