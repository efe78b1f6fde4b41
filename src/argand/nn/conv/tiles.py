"""Kernels that carry tiles of a tensor to their spectra, and back.

A *block* is one tile position in `group` consecutive samples. Its planes, one for each sample
and channel, fill the lanes of a register `LANES` at a time. A spectrum has a row for each
frequency, which holds a matrix of samples by channels for the blocks in hand.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from argand.jit import borrowing_kernel
from argand.nn.conv.fft import Complexes, Transform, fft, inverse_fft
from argand.nn.conv.simd import (
    LANES,
    fill,
    gather,
    gather_real,
    if_less,
    imags,
    load,
    reals,
    scatter,
    store,
)

# What happens to each window of a tile on its way out: nothing, or CReLU and then a max-pool.
COPY, BY_MODULUS, BY_PART = range(3)

_LANE_NUMBERS = np.arange(LANES, dtype=np.complex64) * (1 + 1j)


class Tiled(NamedTuple):
    """A tensor `(samples, channels, ...)`, and where its entries lie in each tile."""

    planes: NDArray[np.float32]  # (samples · channels, entries), with the parts interleaved
    real: bool  # whether the planes hold real numbers instead
    channels: int
    group: int
    pitch: int  # the distance from one sample to the next in a spectrum
    windows: NDArray[np.int32]  # (windows, members): points of a tile
    entries: NDArray[np.int32]  # (positions, windows): each window's entry in a plane, or -1
    rule: int
    winners: Complexes  # for each part that the rule kept, 1 + its place in the window; or 0


@borrowing_kernel
def analyse(
    tensor: Tiled,
    start: int,
    stop: int,
    transform: Transform,
    tile: Complexes,
    spectrum: Complexes,
    slot: int,
) -> None:
    """Fill `spectrum` from blocks `start` to `stop`. Under a rule, the tensor is a gradient."""
    width, row = tensor.group * tensor.pitch, spectrum.shape[1]
    for block in range(start, stop):
        for column in range(0, width, LANES):
            for point in range(transform.points):
                store(tile, point * LANES, fill(0.0, 0.0))
            _gather(tensor, block, column, tile)
            if tensor.rule != COPY:
                _unpool(tensor, block * width + column, tile)
            fft(tile, transform)
            at = (slot + block - start) * width + column
            for point in range(transform.points):
                store(spectrum, point * row + at, load(tile, point * LANES))


@borrowing_kernel
def synthesise(
    tensor: Tiled,
    start: int,
    stop: int,
    transform: Transform,
    tile: Complexes,
    spectrum: Complexes,
    slot: int,
    add: bool,
) -> None:
    """Write blocks `start` to `stop` from `spectrum`, or `add` them where tiles overlap."""
    width, row = tensor.group * tensor.pitch, spectrum.shape[1]
    for block in range(start, stop):
        for column in range(0, width, LANES):
            at = (slot + block - start) * width + column
            for point in range(transform.points):
                store(tile, point * LANES, load(spectrum, point * row + at))
            inverse_fft(tile, transform)
            if tensor.rule != COPY:
                _pool(tensor, block * width + column, tile)
            _scatter(tensor, block, column, tile, add)


@borrowing_kernel
def _locate(tensor: Tiled, block: int, column: int) -> tuple[int, int, int, int]:
    """A column's tile position, its first entry, the length of a plane, and its last lane."""
    group, position = divmod(block, len(tensor.entries))
    size = tensor.group * tensor.channels
    first = group * size + column
    step = tensor.planes.shape[1] // (1 if tensor.real else 2)
    return position, first * step, step, min(LANES, size - column, len(tensor.planes) - first) - 1


@borrowing_kernel
def _gather(tensor: Tiled, block: int, column: int, tile: Complexes) -> None:
    position, first, step, last = _locate(tensor, block, column)
    planes, entries, windows = tensor.planes, tensor.entries[position], tensor.windows
    if last < 0:
        return
    lanes, count, zero = load(_LANE_NUMBERS, 0), fill(last + 1.0, last + 1.0), fill(0.0, 0.0)
    for window in range(len(entries)):
        if entries[window] >= 0:
            if tensor.real:
                z = gather_real(planes, first + entries[window], step, last)
            else:
                z = gather(planes, first + entries[window], step, last)
            store(tile, windows[window, 0] * LANES, if_less(lanes, count, z, zero))


@borrowing_kernel
def _scatter(tensor: Tiled, block: int, column: int, tile: Complexes, add: bool) -> None:
    position, first, step, last = _locate(tensor, block, column)
    planes, entries, windows = tensor.planes, tensor.entries[position], tensor.windows
    if last < 0:
        return
    for window in range(len(entries)):
        if entries[window] >= 0:
            z = load(tile, windows[window, 0] * LANES)
            if add:
                z = z + gather(planes, first + entries[window], step, last)
            scatter(z, planes, first + entries[window], step, last)


@borrowing_kernel
def _pool(tensor: Tiled, column: int, tile: Complexes) -> None:
    """Leave each window's winner at its first point."""
    windows, zero, one = tensor.windows, fill(0.0, 0.0), fill(1.0, 1.0)
    members = windows.shape[1]
    after = fill(members + 1.0, members + 1.0)
    for window in range(len(windows)):
        best, top, winner, place = zero, zero, zero, after
        for member in range(members - 1, -1, -1):  # backwards, so that the first wins a tie
            z = load(tile, windows[window, member] * LANES)
            size = z = if_less(z, zero, zero, z)
            if tensor.rule == BY_MODULUS:
                size = reals(z) * reals(z) + imags(z) * imags(z)
            place = place - one
            best, winner = if_less(size, top, best, z), if_less(size, top, winner, place)
            top = if_less(size, top, top, size)
        store(tile, windows[window, 0] * LANES, best)
        if len(tensor.winners):
            at = column * len(windows) + window * LANES
            store(tensor.winners, at, if_less(zero, best, winner, zero))


@borrowing_kernel
def _unpool(tensor: Tiled, column: int, tile: Complexes) -> None:
    """Move the gradient at each window's first point to its winner."""
    windows, zero, one = tensor.windows, fill(0.0, 0.0), fill(1.0, 1.0)
    for window in range(len(windows)):
        gradient = load(tile, windows[window, 0] * LANES)
        distance = load(tensor.winners, column * len(windows) + window * LANES)
        for member in range(windows.shape[1]):
            distance = distance - one
            share = if_less(distance * distance, one, gradient, zero)
            store(tile, windows[window, member] * LANES, share)
