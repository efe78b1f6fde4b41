"""Cuts a convolution into overlapping tiles, and picks the tile that costs least.

A tile's circular convolution is right wherever the filter does not wrap around. Padding, stride,
dilation and transposition only change which entries a tile reads and writes, so they all come
down to tables of indices.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from argand.nn.conv.fft import Transform, plan_transform, radices
from argand.nn.conv.geometry import Geometry
from argand.nn.conv.simd import LANES

Table = NDArray[np.int32]

TILES_AT_ONCE = 16

_LENGTHS = sorted(2**i * 3**j for i in range(32) for j in range(4))
_POINTS_IN_CACHES = 600, 8000  # the largest tiles that the first and the second level hold
_LARGEST_SPECTRA = 1 << 25  # entries for each thread, which is 256 MiB
_FILTERS_IN_CACHE = 2_500_000  # entries of their spectrum, at which products take twice as long


class Axis(NamedTuple):
    """One axis of a convolution, seen as one with a stride of 1 over a spread-out input."""

    size: int
    output: int  # before pooling
    taps: int
    dilation: int
    padding: int
    spread: int  # a transposed convolution's stride
    stride: int
    pool: int

    def step(self, length: int) -> int:
        """How many outputs a tile of this length gives."""
        return (length - self.taps + 1) // self.pool * self.pool

    def reach(self) -> int:
        """How many outputs are needed, among those that lie a dilation apart."""
        last = (self.output // self.pool * self.pool - 1) * self.stride
        return last // self.dilation + 1

    def tiles(self, length: int) -> int:
        return self.dilation * math.ceil(self.reach() / self.step(length))

    def lengths(self) -> list[int]:
        """The tile lengths worth a look."""
        useful = [n for n in _LENGTHS if self.step(n) > 0 and n <= 32 * max(self.taps, self.pool)]
        whole = [n for n in useful if self.step(n) >= self.reach()]
        return [1] if self.taps == self.pool == 1 else useful[: len(useful) - len(whole) + 2]

    def coordinates(self, length: int) -> NDArray[np.int64]:
        """`(tiles, length)`. A dilated filter is dense on points that lie a dilation apart."""
        index, phase = np.divmod(np.arange(self.tiles(length)), self.dilation)
        points = index[:, None] * self.step(length) + np.arange(length)
        return np.asarray(phase[:, None] + self.dilation * points)

    def reads(self, length: int) -> NDArray[np.int64]:
        return _entries(self.coordinates(length) - self.padding, self.spread, self.size)

    def writes(self, length: int) -> NDArray[np.int64]:
        corners = self.coordinates(length)[:, : self.step(length) : self.pool]
        return _entries(corners, self.stride * self.pool, self.output // self.pool)


@dataclass(frozen=True)
class Tiling:
    """A choice of tile. Its tables are built on first use."""

    samples: int
    channels: tuple[int, int]  # in and out
    group: int  # samples in a block
    axes: tuple[Axis, ...]
    lengths: tuple[int, ...]
    transposed: bool
    nanoseconds: float  # an estimate for one forward pass on one core

    @property
    def output_size(self) -> tuple[int, ...]:
        return tuple(axis.output // axis.pool for axis in self.axes)

    @functools.cached_property
    def transform(self) -> Transform:
        return plan_transform(self.lengths)

    @functools.cached_property
    def input(self) -> tuple[Table, Table]:
        """The `windows` and `entries` of the input; see `tiles.Tiled`."""
        reads = [axis.reads(n) for axis, n in zip(self.axes, self.lengths, strict=True)]
        points = self._points([np.arange(n)[:, None] for n in self.lengths])
        return points, _flattened(reads, [axis.size for axis in self.axes])

    @functools.cached_property
    def output(self) -> tuple[Table, Table]:
        pairs = list(zip(self.axes, self.lengths, strict=True))
        windows = self._points([np.arange(a.step(n)).reshape(-1, a.pool) for a, n in pairs])
        return windows, _flattened([axis.writes(n) for axis, n in pairs], list(self.output_size))

    @functools.cached_property
    def filter(self) -> tuple[Table, Table]:
        points = self._points([np.arange(axis.taps)[:, None] for axis in self.axes])
        taps = np.arange(len(points), dtype=np.int32)
        return points, (taps[::-1] if self.transposed else taps)[None].copy()

    def _points(self, tables: list[NDArray[np.int64]]) -> Table:
        return _flattened(tables, list(self.lengths))


@functools.lru_cache(maxsize=64)
def best_tiling(
    input_shape: tuple[int, ...],
    out_channels: int,
    kernel_size: tuple[int, ...],
    geometry: Geometry,
    pool: tuple[int, ...],
) -> Tiling:
    samples, in_channels, *size = input_shape
    axes = []
    for i, output in enumerate(geometry.output_size(size, kernel_size)):
        taps, dilation = kernel_size[i], geometry.dilation[i]
        padding, spread, stride = geometry.padding[i], 1, geometry.stride[i]
        if geometry.transposed:
            padding, spread, stride = dilation * (taps - 1) - padding, stride, 1
        axes.append(Axis(size[i], output, taps, dilation, padding, spread, stride, pool[i]))

    # Several samples together fill the lanes that an odd number of channels would leave idle.
    channels = in_channels, out_channels
    group = LANES // math.gcd(LANES, *channels)
    group = group if samples >= 4 * group else 1
    planes = sum(padded(group * count, LANES) for count in channels) / group
    costs = _nanoseconds(axes, samples, channels, planes)
    best = np.unravel_index(costs.argmin(), costs.shape)
    lengths = tuple(axis.lengths()[i] for axis, i in zip(axes, best, strict=True))
    cost = float(costs[best])
    return Tiling(samples, channels, group, tuple(axes), lengths, geometry.transposed, cost)


def _nanoseconds(
    axes: list[Axis], samples: int, channels: tuple[int, int], planes: float
) -> NDArray[np.float64]:
    """The cost of a forward pass with each combination of lengths, by constants fitted on Zen 5."""
    options = [axis.lengths() for axis in axes]

    def grids(fact: Callable[[Axis, int], int]) -> tuple[NDArray[Any], ...]:
        pairs = zip(axes, options, strict=True)
        return np.ix_(*([float(fact(axis, n)) for n in lengths] for axis, lengths in pairs))

    lengths = grids(lambda _, n: n)
    points, tiles = math.prod(lengths), samples * math.prod(grids(Axis.tiles))
    caches_outgrown = np.searchsorted(_POINTS_IN_CACHES, points)
    passes = sum(grids(lambda _, n: len(radices(n)))) * 2**caches_outgrown
    # For each point of each plane: moving it, in runs as long as the last axis, and the FFT.
    transform = 0.3 + 2 / lengths[-1] + 20 / points + 0.08 * passes
    filters = channels[0] * padded(channels[1], LANES)
    product = 0.045 * (filters + 2 * channels[1]) * (1 + points * filters / _FILTERS_IN_CACHE)
    cost = points * (tiles * (transform * planes + product) + 2 * transform * filters)
    return np.where(points * (filters + TILES_AT_ONCE * planes) > _LARGEST_SPECTRA, np.inf, cost)


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _entries(coordinates: NDArray[np.int64], spacing: int, size: int) -> NDArray[np.int64]:
    """Which of `size` entries, `spacing` apart, lies at each coordinate; -1 where none does."""
    entry, remainder = np.divmod(coordinates, spacing)
    return np.where((remainder == 0) & (entry >= 0) & (entry < size), entry, -1)


def _flattened(tables: list[NDArray[np.int64]], sizes: list[int]) -> Table:
    """Join each axis's table of indices into one table of flat indices."""
    flat = np.zeros((1, 1), np.int64)
    for table, size in zip(tables, sizes, strict=True):
        outer, inner = flat[:, None, :, None], table[None, :, None, :]
        flat = np.where((outer < 0) | (inner < 0), -1, outer * size + inner)
        flat = flat.reshape(len(flat) * len(table), -1)
    return flat.astype(np.int32)
