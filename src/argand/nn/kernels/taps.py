"""Tables of the positions that each output of a pooling or resampling layer reads.

With them, kernels know nothing of geometry or of the number of axes. A rule gives one axis's
positions and weights, each `(outputs, taps)`, and `table` joins the axes.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from argand.nn.kernels.arrays import Array

Axis = tuple[Array, Array]
Rule = Callable[..., Axis]


class Planes(NamedTuple):
    """`(N, C, ...)` as flat runs of memory: one channel each, or one channels-last sample each."""

    number: int
    channels: int  # in each
    last: bool
    leading: tuple[int, int]  # N and C

    @classmethod
    def of(cls, z: Tensor, last: bool) -> "Planes":
        n, c = z.shape[:2]
        return cls(n, c, True, (n, c)) if last else cls(n * c, 1, False, (n, c))

    def shape(self, sizes: tuple[int, ...]) -> tuple[int, ...]:
        return (self.number, *sizes, self.channels) if self.last else (*self.leading, *sizes)


@functools.lru_cache(maxsize=16)
def table(
    rule: Rule, axes: tuple[tuple[Any, ...], ...], step: int, dtype: DTypeLike
) -> tuple[Array, Array, tuple[int, ...]]:
    """Offsets for positions `step` apart, their weights, and the size of the output.

    `axes` has the rule's arguments for each axis, and the first of them is the axis's size.
    Taps of no weight come last in their row.
    """
    offsets: Array = np.zeros((1, 1), np.int64)
    weights: Array = np.ones((1, 1))
    sizes = []
    for size, *arguments in axes:
        positions, shares = rule(size, *arguments)
        outputs = len(offsets) * len(positions)
        offsets = (offsets[:, None, :, None] * size + positions[:, None]).reshape(outputs, -1)
        weights = (weights[:, None, :, None] * shares[:, None]).reshape(outputs, -1)
        sizes.append(len(positions))
    if not weights.all():
        order = np.argsort(weights == 0, axis=1, kind="stable")
        offsets, weights = (np.take_along_axis(array, order, 1) for array in (offsets, weights))
    return (offsets * step).astype(np.uint32), weights.astype(dtype), tuple(sizes)


def window(
    size: int,
    width: int,
    stride: int,
    padding: int,
    dilation: int,
    ceil_mode: bool,
    count_padding: bool = True,
) -> Axis:
    """Sliding windows, with the weights of their means."""
    # torch settles the number of windows, and refuses those that do not fit.
    count = torch.max_pool1d(torch.zeros(1, size), width, stride, padding, dilation, ceil_mode)
    positions = stride * np.arange(count.numel())[:, None] + dilation * np.arange(width) - padding
    inside = (positions >= 0) & (positions < size)
    return _means(positions, inside, positions < size + padding if count_padding else inside)


def adaptive(size: int, count: int | None) -> Axis:
    """The means of `count` windows that cover the axis."""
    count = size if count is None else count
    edges = np.arange(count + 1)[:, None] * size
    starts, stops = edges[:-1] // count, -(-edges[1:] // count)
    positions = starts + np.arange((stops - starts).max())
    return _means(positions, positions < stops, positions < stops)


def interpolation(
    size: int,
    count: int | None,
    factor: float | None,
    mode: str,
    align_corners: bool | None,
    recompute: bool | None,
) -> Axis:
    """Nearest or linear interpolation. Interpolating 0, 1, 2, … shows where torch reads."""
    ramp = torch.arange(size, dtype=torch.float64 if mode == "linear" else torch.float32)
    read = torch.nn.functional.interpolate(
        ramp[None, None], count, factor, mode, align_corners, recompute
    )
    fraction, below = np.modf(read.numpy().reshape(-1, 1))
    positions = np.minimum(below.astype(np.int64) + np.arange(1 + (mode == "linear")), size - 1)
    return positions, np.hstack((1 - fraction, fraction))[:, : positions.shape[1]]


def _means(positions: Array, inside: Array, counted: Array) -> Axis:
    # A tap that is outside repeats the first one inside, with no weight. No maximum changes.
    first = np.take_along_axis(positions * inside, inside.argmax(1)[:, None], 1)
    return np.where(inside, positions, first), inside / counted.sum(1, keepdims=True)
