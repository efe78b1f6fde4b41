"""Where the windows of a pooling layer fall."""

from collections.abc import Sequence
from typing import NamedTuple

from argand.errors import InputError

Size = int | Sequence[int]


class Windows(NamedTuple):
    """The arguments of torch's pooling functions, in their order, with a value for each axis."""

    kernel_size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    ceil_mode: bool


def per_axis(size: Size, dimensions: int) -> tuple[int, ...]:
    """One value for each axis, from one for all or one for each."""
    sizes = tuple(size) if isinstance(size, Sequence) else (size,)
    if len(sizes) not in (1, dimensions):
        raise InputError(f"Expected one number or {dimensions} of them, got {size}")
    return sizes * (dimensions // len(sizes))
