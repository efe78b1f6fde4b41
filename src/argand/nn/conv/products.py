"""Kernels for the two passes of a convolution: at each frequency, it is one matrix product.

With X, G and V the spectra of the input, the output's gradient and the conjugate filters, the
output is X·conj(V), the input's gradient is G·Vᵀ, and the conjugate filters' is Xᵀ·conj(G).
A `chunk` of blocks at a time goes the whole way, so that its spectra stay in the cache.
"""

import cmath
from typing import NamedTuple

from argand.jit import borrowing_kernel
from argand.nn.conv.fft import Complexes, Transform
from argand.nn.conv.simd import LANES, broadcast, fill, imags, load, reals, store, swapped
from argand.nn.conv.tiles import Tiled, analyse, synthesise

ROWS = 4  # of a product, computed together


class Scratch(NamedTuple):
    """One thread's room to work."""

    chunk: int  # how many blocks the spectra hold
    transform: Transform
    tile: Complexes
    input: Complexes
    output: Complexes


@borrowing_kernel
def forward(
    source: Tiled,
    target: Tiled,
    filters: Complexes,
    bias: Complexes,
    start: int,
    stop: int,
    scratch: Scratch,
) -> bool:
    """Fill blocks `start` to `stop` of the output, and say whether they are finite."""
    chunk, transform, tile, x, y = scratch
    total = 0j
    for first in range(start, stop, chunk):
        last = min(first + chunk, stop)
        rows = (last - first) * source.group
        analyse(source, first, last, transform, tile, x, 0)
        shape, pitch = (rows, source.channels, target.channels), _in_lanes(target.channels)
        _multiply(x, (source.pitch, 1), filters, pitch, y, target.pitch, shape, True, False)
        for row in range(rows):
            for channel in range(target.channels):
                y[0, row * target.pitch + channel] += bias[channel]  # frequency zero
                total += y[0, row * target.pitch + channel]
        synthesise(target, first, last, transform, tile, y, 0, False)
    return cmath.isfinite(total)


@borrowing_kernel
def backward(
    source: Tiled,
    gradient: Tiled,
    target: Tiled,
    filters: Complexes,
    products: Complexes,
    grad_bias: Complexes,
    start: int,
    stop: int,
    scratch: Scratch,
) -> None:
    """The gradients from these blocks. Empty `filters` or `products` skip the input's or theirs."""
    chunk, transform, tile, x, g = scratch
    inputs, outputs = source.channels, gradient.channels
    products.fill(0)
    for first in range(start, stop, chunk):
        last = min(first + chunk, stop)
        rows = (last - first) * source.group
        analyse(gradient, first, last, transform, tile, g, 0)
        for row in range(rows):
            for channel in range(outputs):
                grad_bias[channel] += g[0, row * gradient.pitch + channel]
        if products.size:
            analyse(source, first, last, transform, tile, x, 0)
            shape, pitch = (inputs, rows, outputs), _in_lanes(outputs)
            _multiply(x, (1, source.pitch), g, gradient.pitch, products, pitch, shape, True, True)
        if filters.size:
            shape, pitch = (rows, outputs, inputs), _in_lanes(inputs)
            _multiply(g, (gradient.pitch, 1), filters, pitch, x, source.pitch, shape, False, False)
            synthesise(target, first, last, transform, tile, x, 0, True)


@borrowing_kernel
def _in_lanes(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@borrowing_kernel
def _multiply(
    left: Complexes,
    steps: tuple[int, int],
    right: Complexes,
    right_pitch: int,
    result: Complexes,
    pitch: int,
    shape: tuple[int, int, int],
    conjugate: bool,
    add: bool,
) -> None:
    """At each frequency, set `result` to `left @ right`, or `add` that to it.

    `shape` is rows, depth and columns. `steps` lead to the next row and the next column of `left`,
    and a pitch to the next row. With `conjugate`, `right` is conjugated. Rows are rounded up to
    `ROWS` and columns to `LANES`, so each array needs that much room to spare.
    """
    rows, depth, columns = shape
    down, across = steps
    zero = fill(0.0, 0.0)
    turn = fill(1.0, -1.0) if conjugate else fill(-1.0, 1.0)
    for frequency in range(len(result)):
        # Right to left: what the last columns spill into the next row, the first overwrite.
        for column in range(_in_lanes(columns) - LANES, -1, -LANES):
            for row in range(0, rows, ROWS):
                a = frequency * left.shape[1] + row * down
                b = frequency * right.shape[1] + column
                c = frequency * result.shape[1] + row * pitch + column
                re0 = re1 = re2 = re3 = im0 = im1 = im2 = im3 = zero
                if add:
                    re0, re1 = load(result, c), load(result, c + pitch)
                    re2, re3 = load(result, c + 2 * pitch), load(result, c + 3 * pitch)
                for _ in range(depth):
                    re, im = reals(load(right, b)), imags(load(right, b))
                    a0, a1 = broadcast(left, a), broadcast(left, a + down)
                    a2, a3 = broadcast(left, a + 2 * down), broadcast(left, a + 3 * down)
                    re0, re1, re2, re3 = re0 + a0 * re, re1 + a1 * re, re2 + a2 * re, re3 + a3 * re
                    im0, im1, im2, im3 = im0 + a0 * im, im1 + a1 * im, im2 + a2 * im, im3 + a3 * im
                    a, b = a + across, b + right_pitch
                store(result, c, re0 + swapped(im0) * turn)
                store(result, c + pitch, re1 + swapped(im1) * turn)
                store(result, c + 2 * pitch, re2 + swapped(im2) * turn)
                store(result, c + 3 * pitch, re3 + swapped(im3) * turn)
