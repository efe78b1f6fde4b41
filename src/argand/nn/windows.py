"""What layers over trailing axes share: their sizes, and the way to the table kernels."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from argand.errors import InputError
from argand.nn.kernels.dispatch import accelerated, load
from argand.nn.parts import channelwise

Size = int | Sequence[int]

# Kernels keep a table of every tap of every output, with 32-bit offsets into a sample.
_MAX_TAPS = 1 << 22
_MAX_SAMPLE = 1 << 30
# A large table pays for its making only if enough channels share it.
_TAPS_PER_CHANNEL = 1 << 16
# Where more windows than this share a position, torch's vectorised loops are faster.
_MAX_OVERLAP = 16


def per_axis(size: Any, dimensions: int) -> tuple[Any, ...]:
    """One value for each axis, from one for all or one for each."""
    if not isinstance(size, (tuple, list)):
        return (size,) * dimensions
    if len(size) not in (1, dimensions):
        raise InputError(f"Expected one number or {dimensions} of them, got {size}")
    return tuple(size) * (dimensions // len(size))


def check_axes(layer: torch.nn.Module, z: Tensor, dimensions: int) -> None:
    """Refuse `z` unless it is `(N, C, ...)` or `(C, ...)`, with `dimensions` trailing axes."""
    if z.dim() - dimensions not in (1, 2):
        raise InputError(
            f"{type(layer).__name__} expected {dimensions + 1} or {dimensions + 2} axes, "
            f"got shape {tuple(z.shape)}"
        )


def axes_of(z: Tensor, *settings: Any) -> tuple[tuple[Any, ...], ...]:
    """For each trailing axis of `(N, C, ...)`, its size and then its value of each setting."""
    sizes = z.shape[2:]
    return tuple(zip(sizes, *[per_axis(setting, len(sizes)) for setting in settings], strict=True))


def fits_table(z: Tensor, taps: float) -> bool:
    """Whether a kernel can take `z`, when one channel's outputs have this many taps in all."""
    if torch.compiler.is_compiling():  # comparing sizes would pin those that are dynamic
        return False
    most = min(_MAX_TAPS, _TAPS_PER_CHANNEL * z.shape[0] * z.shape[1])
    return 0 < taps <= most and z.numel() <= _MAX_SAMPLE * z.shape[0]


def window_taps(axes: tuple[tuple[Any, ...], ...]) -> float:
    """About how many taps windows have, from each axis's size, width and stride; or infinity."""
    if torch.compiler.is_compiling():
        return math.inf
    overlap = math.prod([axis[1] / max(axis[2], 1) for axis in axes])
    return overlap * math.prod([axis[0] for axis in axes]) if overlap <= _MAX_OVERLAP else math.inf


def resample(
    real: Callable[[Tensor], Tensor],
    z: Tensor,
    rule: str,
    axes: tuple[tuple[Any, ...], ...],
    taps: float,
) -> Tensor:
    """The `real` layer on both parts of `z`, by the kernel for the matching `rule` if it fits."""
    if not fits_table(z, taps):
        return channelwise(real, z)
    return accelerated(
        lambda z: (channelwise(real, z),), lambda z: load("resampling").resample(z, rule, axes), z
    )[0]
