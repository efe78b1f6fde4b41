"""Proves ‖A‖ ≤ s by a Cholesky factorisation of s²I − G, where G is A*A or AA*.

G is banded, since a position shares taps only with its neighbours. This sees the borders
exactly, which the frequency response cannot.

A long axis is first shortened. Take a window χ of m positions with Σχ² = 1, and let φ(d) be its
overlap with itself at a shift of d. Then G = Σⱼ χⱼ(G/φ)χⱼ over all shifts χⱼ, where G/φ divides
each entry by φ of its distance from the diagonal. So G's top eigenvalue is at most the largest
of any m positions of G/φ, and an axis just longer than m already shows each such block.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import get_lapack_funcs
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from argand.blas import one_blas_thread
from argand.norms.axis import Axis
from argand.norms.linear import LinearMap

Indices = NDArray[np.intp]

_PIECE_ENTRIES = 2**19
_FLOPS_FOR_THREADS = 2e10


@dataclass(frozen=True)
class _Overlaps:
    """The pairs of positions on one axis that G couples, and the pairs of taps that do it."""

    length: int
    rows: Indices
    columns: Indices
    weights: sparse.csr_array  # (pairs of positions, taps²)


class BandedGram:
    """G for a map, with axes cut to `windows` spans of the kernel where that shortens them."""

    def __init__(self, operator: LinearMap, windows: int) -> None:
        parts = itertools.product(*(axis.undilated() for axis in operator.axes))
        self.bands = [_Band(replace(operator, axes=axes), windows) for axes in parts]
        self.is_exact = all(band.is_exact for band in self.bands)
        self.flops = sum(band.flops for band in self.bands)  # of one call to `proves`
        self.bytes = max(band.bytes for band in self.bands)

    def proves(self, norm: float) -> bool:
        """Whether the operator norm is below `norm`, up to rounding in float64."""
        return all(band.is_below(norm**2, group) for band in self.bands for group in band.kernel)


class _Band:
    def __init__(self, operator: LinearMap, windows: int) -> None:
        rows, columns = replace(operator, transposed=False).shape
        on_outputs = rows < columns
        cuts = [_shortened(axis, windows) for axis in operator.axes]
        self.is_exact = all(window is None for _, window in cuts)
        self.kernel = operator.kernel.transpose(1, 2) if on_outputs else operator.kernel
        self.overlaps = [_overlaps(axis, window, on_outputs) for axis, window in cuts]
        order = _band_order(self.overlaps)
        self.rows = order[np.ix_(*(overlap.rows for overlap in self.overlaps))]
        self.columns = order[np.ix_(*(overlap.columns for overlap in self.overlaps))]
        channels = self.kernel.shape[2]
        self.size = order.size * channels
        self.band = (int((self.rows - self.columns).max(initial=0)) + 1) * channels
        products = 4 if self.kernel.is_complex() else 1
        self.flops = len(self.kernel) * products * self.band**2 * (self.size - 2 * self.band / 3)
        self.bytes = self.size * self.band * self.kernel.element_size()

    def is_below(self, level: float, kernel: torch.Tensor) -> bool:
        channels = kernel.shape[1]
        # LAPACK keeps entry (i, j) of the lower triangle at [j, i − j]. `blocks[q, p − q]` is a
        # view of the channels × channels block that couples positions p and q.
        stored = np.zeros((self.size, self.band), kernel.numpy().dtype)
        steps = channels * self.band, channels, 1, self.band - 1
        blocks = np.lib.stride_tricks.as_strided(
            stored,
            (self.size // channels, self.band // channels, channels, channels),
            [stored.itemsize * step for step in steps],
        )
        i, j = np.tril_indices(channels)
        for rows, columns, values in self._blocks(kernel):
            below, on = rows > columns, rows == columns
            blocks[columns[below], (rows - columns)[below]] = -values[below]
            blocks[columns[on, None], 0, i, j] = -values[on][:, i, j]
        stored[:, 0] += level
        factorise = get_lapack_funcs("pbtrf", (stored,))
        with one_blas_thread() if self.flops < _FLOPS_FOR_THREADS else nullcontext():
            return bool(factorise(stored.T, lower=True, overwrite_ab=True)[1] == 0)

    def _blocks(self, kernel: torch.Tensor) -> Iterator[tuple[Indices, Indices, NDArray[Any]]]:
        """G's lower triangle in pieces: the two positions of each block, and its entries."""
        _, channels, *taps = kernel.shape
        flat = kernel.movedim(1, -1).flatten(1)
        products = (flat.mH @ flat).view(*taps, channels, *taps, channels)
        paired = [dim + side for dim in range(len(taps) + 1) for side in (0, len(taps) + 1)]
        values = products.permute(paired).reshape(*(t * t for t in taps), -1).numpy()
        for dim, overlap in enumerate(self.overlaps[1:], 1):
            moved = np.moveaxis(values, dim, 0)
            summed = _real_times(overlap.weights, moved.reshape(len(moved), -1))
            values = np.moveaxis(summed.reshape(-1, *moved.shape[1:]), 0, dim)
        values, weights = values.reshape(len(values), -1), self.overlaps[0].weights
        count = _PIECE_ENTRIES // values.shape[1] + 1
        lower = np.flatnonzero((self.rows >= self.columns).reshape(len(self.rows), -1).any(1))
        for start in range(0, len(lower), count):
            piece = lower[start : start + count]
            entries = _real_times(weights[piece], values).reshape(-1, channels, channels)
            yield self.rows[piece].ravel(), self.columns[piece].ravel(), entries


def _real_times(weights: sparse.csr_array, values: NDArray[Any]) -> NDArray[Any]:
    # SciPy would make the weights complex, and do four times the work.
    product: NDArray[Any] = weights @ np.ascontiguousarray(values).view(np.float64)
    return product.view(values.dtype)


def _shortened(axis: Axis, windows: int) -> tuple[Axis, int | None]:
    """The axis with its middle removed, and the window's length in outputs if it was."""
    coupled = axis.span if axis.pads_zeros else max(axis.span, 2 * axis.padding + 1)
    window = math.ceil(windows * max(coupled / axis.stride, 1))
    # A whole window must still fit between the positions that feel either end, on both sides of A.
    inputs = max(axis.span - 1, axis.padding + 1) + max(0, -axis.before, -axis.after)
    plain_inputs = (axis.size - 2 * inputs - (axis.stride - 1)) // axis.stride
    plain_outputs = axis.outputs - 2 * math.ceil(axis.padding / axis.stride)
    removed = min(plain_inputs, plain_outputs) - window
    if removed <= window / 4:
        return axis, None
    size, outputs = axis.size - removed * axis.stride, axis.outputs - removed
    return replace(axis, size=size, outputs=outputs), window


def _overlaps(axis: Axis, window: int | None, on_outputs: bool) -> _Overlaps:
    sources = axis.sources()
    outputs, taps = np.nonzero(sources >= 0)
    kept, summed = sources[outputs, taps], outputs
    length, others = axis.size, axis.outputs
    if on_outputs:
        kept, summed, length, others = summed, kept, others, length
    reads = sparse.csr_array(
        (np.ones(len(kept)), (summed, kept * axis.taps + taps)), (others, length * axis.taps)
    )
    meetings = (reads.T @ reads).tocoo()
    rows, row_taps = np.divmod(meetings.row.astype(np.intp), axis.taps)
    columns, column_taps = np.divmod(meetings.col.astype(np.intp), axis.taps)
    weights = meetings.data
    if window is not None:
        distance = np.abs(rows - columns)
        if axis.mode == "circular":
            distance = np.minimum(distance, length - distance)
        window *= 1 if on_outputs else axis.stride
        sine = np.sin(np.arange(1, window + 1) * math.pi / (window + 1))
        weights = weights * (sine @ sine) / np.correlate(sine, sine, "full")[window - 1 + distance]
    pairs, pair = np.unique(rows * length + columns, return_inverse=True)
    matrix = sparse.csr_array(
        (weights, (pair, row_taps * axis.taps + column_taps)), (len(pairs), axis.taps**2)
    )
    return _Overlaps(length, pairs // length, pairs % length, matrix)


def _band_order(overlaps: list[_Overlaps]) -> Indices:
    """Each position's place in an order that keeps the band narrow.

    Positions that are not coupled, as under dilation, go in separate blocks. Within a block the
    axis with the narrowest band for its length varies slowest.
    """
    blocks, ranks, widths = [], [], []
    for overlap in overlaps:
        edges = (np.ones(len(overlap.rows)), (overlap.rows, overlap.columns))
        graph = sparse.csr_array(edges, (overlap.length, overlap.length))
        orders = np.arange(overlap.length), reverse_cuthill_mckee(graph, symmetric_mode=True)
        block = connected_components(graph, directed=False)[1]
        candidates = [np.argsort(o[np.argsort(block[o], kind="stable")]) for o in orders]
        width = functools.partial(_bandwidth, overlap)
        blocks.append(block)
        ranks.append(min(candidates, key=width))
        widths.append(width(ranks[-1]) / np.bincount(block).max())
    rank_grids = np.meshgrid(*ranks, indexing="ij")
    keys = [rank_grids[dim] for dim in np.argsort(widths)[::-1]]
    keys += np.meshgrid(*blocks, indexing="ij")
    return np.argsort(np.lexsort([key.ravel() for key in keys])).reshape(keys[0].shape)


def _bandwidth(overlap: _Overlaps, rank: Indices) -> int:
    return int((rank[overlap.rows] - rank[overlap.columns]).max(initial=0))
