"""An in-place FFT of `LANES` tiles at once, in any number of dimensions.

The forward transform leaves its frequencies in a scrambled order, with zero first, and the inverse
takes them in that order. A convolution only multiplies frequencies, so nothing needs sorting.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from argand.jit import borrowing_kernel
from argand.nn.conv.simd import LANES, broadcast, fill, load, store, swapped

Complexes = NDArray[np.complex64]


class Transform(NamedTuple):
    points: int
    passes: NDArray[np.int64]  # rows of radix, distance between legs, first twiddle (-1 for none)
    twiddles: Complexes  # [forward or inverse, butterfly, leg - 1], as (re, re) and (-im, im)


def radices(length: int) -> list[int]:
    """The passes that transform one axis, whose length has no factors but 2 and 3."""
    if length == 1:
        return []
    radix = next(radix for radix in (4, 3, 2) if length % radix == 0)
    return [radix, *radices(length // radix)]


def plan_transform(shape: tuple[int, ...]) -> Transform:
    passes, angles = [], np.empty((0, 3))
    for axis, length in enumerate(shape):
        inner = math.prod(shape[axis + 1 :])
        for radix in radices(length):
            legs = length // radix * inner
            passes.append((radix, legs, len(angles) if length > radix else -1))
            turns = np.outer(np.arange(legs) // inner, [1, 2, 3]) / length
            angles = np.concatenate([angles, 2 * np.pi * turns])
            length //= radix
    angles = np.stack([-angles, angles])
    twiddles = np.stack([np.cos(angles) * (1 + 1j), np.sin(angles) * (-1 + 1j)], -1)
    table = np.array(passes, np.int64).reshape(-1, 3)
    return Transform(math.prod(shape), table, twiddles.astype(np.complex64))


@borrowing_kernel
def fft(tile: Complexes, transform: Transform) -> None:
    for step in range(len(transform.passes)):
        _pass(tile, transform, step, False)


@borrowing_kernel
def inverse_fft(tile: Complexes, transform: Transform) -> None:
    """The inverse of `fft`, times the number of points."""
    for step in range(len(transform.passes) - 1, -1, -1):
        _pass(tile, transform, step, True)


@borrowing_kernel
def _pass(tile: Complexes, transform: Transform, step: int, inverse: bool) -> None:
    radix, legs, first = transform.passes[step]
    twiddles = transform.twiddles[int(inverse)]
    before, after = first >= 0 and inverse, first >= 0 and not inverse
    turn = fill(-1.0, 1.0) if inverse else fill(1.0, -1.0)  # times swapped(z), this is ±i·z
    leg, end = legs * LANES, transform.points * LANES
    for butterfly in range(legs):
        at, w = butterfly * LANES, 6 * (first + butterfly)
        while at < end:
            a, b = load(tile, at), _twiddled(load(tile, at + leg), twiddles, w, before)
            if radix == 2:
                a, b = a + b, a - b
            elif radix == 3:
                c = _twiddled(load(tile, at + 2 * leg), twiddles, w + 2, before)
                even = a - (b + c) * fill(0.5, 0.5)
                odd = swapped(b - c) * (turn * fill(0.75**0.5, 0.75**0.5))
                a, b, c = a + (b + c), even + odd, even - odd
                store(tile, at + 2 * leg, _twiddled(c, twiddles, w + 2, after))
            else:
                c = _twiddled(load(tile, at + 2 * leg), twiddles, w + 2, before)
                d = _twiddled(load(tile, at + 3 * leg), twiddles, w + 4, before)
                even, odd = a - c, swapped(b - d) * turn
                a, b, c, d = (a + c) + (b + d), even + odd, (a + c) - (b + d), even - odd
                store(tile, at + 2 * leg, _twiddled(c, twiddles, w + 2, after))
                store(tile, at + 3 * leg, _twiddled(d, twiddles, w + 4, after))
            store(tile, at, a)
            store(tile, at + leg, _twiddled(b, twiddles, w, after))
            at += radix * leg


@borrowing_kernel
def _twiddled(z: Any, twiddles: Complexes, at: int, wanted: bool) -> Any:
    return z * broadcast(twiddles, at) + swapped(z) * broadcast(twiddles, at + 1) if wanted else z
