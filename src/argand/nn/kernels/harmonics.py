"""The inner loops of `argand.nn.harmonics`.

The filters of a group lie along the vector lanes, so that series of any length and stride fill
them. Each loop keeps its state at fixed offsets in one array, which tells the compiler that
nothing overlaps. The loops over filters hold no inner loop: LLVM would peel off their first step,
and the 31 that are left run six times slower.
"""

from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyfit

from argand.jit import borrowing_kernel, inlined, kernel
from argand.nn.kernels.arrays import Array

TAPS = 9
FILTERS = 32  # in a group
HARMONICS = 3  # z, z² and z⁴
STATISTICS = 2 * HARMONICS + 2  # each harmonic's two parts, then the largest and least response

# Offsets into the state, which starts with the weights.
_SUMS = TAPS * FILTERS
_LARGEST = _SUMS + 2 * HARMONICS * FILTERS
_LEAST = _LARGEST + FILTERS
_END = _SLOPES = _LEAST + FILTERS  # the gradient alone uses the rest
_PLACES = _SLOPES + TAPS * FILTERS  # of the largest and the least response

_f32, _index = np.float32, np.uint64  # an unsigned index needs no test for a negative one
_TURN = _f32(2 * np.pi)
# Polynomials for the sine and cosine of a fraction of a turn, good to 1e-5.
_nodes = np.cos(np.linspace(0, np.pi, 257)) / 2
_SIN = tuple(polyfit(_nodes, np.sin(2 * np.pi * _nodes), 9)[1::2].astype(_f32))
_COS = tuple(polyfit(_nodes, np.cos(2 * np.pi * _nodes), 10)[::2].astype(_f32))


@kernel
def pool(
    start: int, stop: int, sums: Array, present: Array, plan: Any, weights: Array, out: Array
) -> None:
    """Write the statistics of rows `start` to `stop` into `out`, `(n, groups, statistics)`."""
    state, exact = np.empty(_END, _f32), np.empty(present.shape[1])
    signal, gains = np.empty(len(exact), _f32), np.empty(len(exact), _f32)
    for row in range(start, stop):
        for group in range(len(weights)):
            taps = _prepare(sums[row], plan, group, exact, signal, gains)
            _start(state, weights[group])
            count = 0
            for place in plan.places[plan.bounds[group] : plan.bounds[group + 1]]:
                if present[row, _index(place)]:
                    _accumulate(_patch(signal, taps, place), gains[_index(place)], state)
                    count += 1
            for j in range(_LARGEST - _SUMS):
                out[row, group, j] = state[_SUMS + j] / _f32(max(count, 1))
            for j in range(2 * FILTERS):
                out[row, group, _LARGEST - _SUMS + j] = state[_LARGEST + j] * _TURN if count else 0


@kernel
def pool_gradient(
    start: int,
    stop: int,
    sums: Array,
    present: Array,
    plan: Any,
    weights: Array,
    grad: Array,
    out: Array,
) -> None:
    """Write each row's gradient for `weights` into `out`, from `grad`, that of its statistics."""
    state, exact = np.empty(_PLACES + 2 * FILTERS, _f32), np.empty(present.shape[1])
    signal, gains = np.empty(len(exact), _f32), np.empty(len(exact), _f32)
    for row in range(start, stop):
        for group in range(len(weights)):
            taps = _prepare(sums[row], plan, group, exact, signal, gains)
            _start(state, weights[group])
            for j in range(_LARGEST - _SUMS):
                state[_SUMS + j] = grad[row, group, j]
            state[_SLOPES:] = 0
            places, count = plan.places[plan.bounds[group] : plan.bounds[group + 1]], 0
            for number, place in enumerate(places):
                if present[row, place]:
                    _differentiate(_patch(signal, taps, place), gains[place], state, _f32(number))
                    count += 1
            for j in range(TAPS * FILTERS):
                out[row, group, j] = state[_SLOPES + j] / _f32(max(count, 1))
            for j in range(2 * FILTERS if count else 0):
                place = places[min(int(state[_PLACES + j]), len(places) - 1)]
                slope = grad[row, group, _LARGEST - _SUMS + j] * gains[place]
                for tap in range(TAPS):
                    out[row, group, tap * FILTERS + j % FILTERS] += (
                        slope * signal[place + taps[tap]]
                    )


@borrowing_kernel
def _prepare(sums: Array, plan: Any, group: int, exact: Array, signal: Array, gains: Array) -> Any:
    """Fill in a group's box averages, and the gain of the patch at each place. Gives its taps."""
    t = plan.taps[group]
    taps = t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8]
    first, last = plan.places[plan.bounds[group]], plan.places[plan.bounds[group + 1] - 1]
    low, size = first + taps[0], last - first + taps[8] - taps[0] + 1
    for i in range(size):
        exact[i] = 0
    for term in range(plan.corners.shape[1]):
        corner, factor = low + plan.corners[group, term], plan.factors[group, term]
        for i in range(size):
            exact[i] += factor * sums[_index(corner + i)]
    for i in range(size):
        signal[_index(low + i)] = exact[i]
    floor = _f32(plan.floors[group])
    if floor > 0:
        for place in range(first, last + 1):
            gains[_index(place)] = _f32(1) / np.sqrt(_variance(_patch(signal, taps, place)) + floor)
    else:
        for place in range(first, last + 1):
            gains[_index(place)] = 1
    return taps


@inlined
def _start(state: Array, weights: Array) -> None:
    for tap in range(TAPS):
        for j in range(FILTERS):
            state[tap * FILTERS + j] = weights[tap, j] / _TURN
    for j in range(_SUMS, _LARGEST):
        state[j] = 0
    for j in range(FILTERS):
        state[_LARGEST + j], state[_LEAST + j] = -np.inf, np.inf


@inlined
def _patch(signal: Array, taps: Any, place: int) -> Any:
    """A tuple, which stays in registers."""
    left, middle = _three(signal, taps[0:3], place), _three(signal, taps[3:6], place)
    return left + middle + _three(signal, taps[6:9], place)


@inlined
def _three(signal: Array, taps: Any, place: int) -> Any:
    a, b, c = _index(place + taps[0]), _index(place + taps[1]), _index(place + taps[2])
    return signal[a], signal[b], signal[c]


@inlined
def _variance(patch: Any) -> Any:
    a, b, c, d, e, f, g, h, i = patch
    m = (a + b + c + d + e + f + g + h + i) / _f32(TAPS)
    a, b, c, d, e, f, g, h, i = a - m, b - m, c - m, d - m, e - m, f - m, g - m, h - m, i - m
    return (a * a + b * b + c * c + d * d + e * e + f * f + g * g + h * h + i * i) / _f32(TAPS)


@inlined
def _accumulate(patch: Any, gain: Any, state: Array) -> None:
    for j in range(FILTERS):
        turns = gain * _response(patch, state, j)
        state[_LARGEST + j] = max(state[_LARGEST + j], turns)
        state[_LEAST + j] = min(state[_LEAST + j], turns)
        z = _phasor(turns)
        _add(z, state, _SUMS + j)
        _add(_squared(z), state, _SUMS + 2 * FILTERS + j)
        _add(_squared(_squared(z)), state, _SUMS + 4 * FILTERS + j)


@inlined
def _differentiate(patch: Any, gain: Any, state: Array, place: Any) -> None:
    """Here the state holds the gradient of each mean where `_accumulate` has its sum."""
    for j in range(FILTERS):
        turns = gain * _response(patch, state, j)
        _note(turns > state[_LARGEST + j], turns, place, state, _LARGEST + j, _PLACES + j)
        _note(turns < state[_LEAST + j], turns, place, state, _LEAST + j, _PLACES + FILTERS + j)
        z = _phasor(turns)
        slope = gain * (
            _tangent(z, state, _SUMS + j)
            + _f32(2) * _tangent(_squared(z), state, _SUMS + 2 * FILTERS + j)
            + _f32(4) * _tangent(_squared(_squared(z)), state, _SUMS + 4 * FILTERS + j)
        )
        _add_three(slope, patch[0:3], state, _SLOPES + j)
        _add_three(slope, patch[3:6], state, _SLOPES + 3 * FILTERS + j)
        _add_three(slope, patch[6:9], state, _SLOPES + 6 * FILTERS + j)


@inlined
def _add(z: Any, state: Array, at: int) -> None:
    state[at] += z[0]
    state[at + FILTERS] += z[1]


@inlined
def _add_three(factor: Any, values: Any, state: Array, at: int) -> None:
    _add((factor * values[0], factor * values[1]), state, at)
    state[at + 2 * FILTERS] += factor * values[2]


@inlined
def _tangent(z: Any, state: Array, at: int) -> Any:
    return z[0] * state[at + FILTERS] - z[1] * state[at]


@inlined
def _note(record: bool, turns: Any, place: Any, state: Array, at: int, place_at: int) -> None:
    state[at] = turns if record else state[at]
    state[place_at] = place if record else state[place_at]


@inlined
def _response(patch: Any, state: Array, j: int) -> Any:
    v, w, n = patch, state, FILTERS
    left = v[0] * w[j] + v[1] * w[n + j] + v[2] * w[2 * n + j] + v[3] * w[3 * n + j]
    right = v[5] * w[5 * n + j] + v[6] * w[6 * n + j] + v[7] * w[7 * n + j] + v[8] * w[8 * n + j]
    return left + v[4] * w[4 * n + j] + right


@inlined
def _phasor(turns: Any) -> Any:
    r = turns - np.rint(turns)
    q = r * r
    cos = _COS[0] + q * (_COS[1] + q * (_COS[2] + q * (_COS[3] + q * (_COS[4] + q * _COS[5]))))
    return cos, r * (_SIN[0] + q * (_SIN[1] + q * (_SIN[2] + q * (_SIN[3] + q * _SIN[4]))))


@inlined
def _squared(z: Any) -> Any:
    cos, sin = z
    twice = sin + sin
    return _f32(1) - twice * sin, twice * cos
