"""The inner loops of `argand.nn.harmonics`.

The filters of a group lie along the vector lanes, so that series of any length and stride fill
them. Each loop keeps its state at fixed offsets in one array, which tells the compiler that
nothing overlaps. The loops over filters hold no inner loop: LLVM would peel off their first step,
and the 31 that are left run six times slower.
"""

from typing import Any

import numba
import numpy as np

from argand.jit import kernel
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
_SIN = tuple(_f32(np.polynomial.polynomial.polyfit(_nodes, np.sin(2 * np.pi * _nodes), 9)[1::2]))
_COS = tuple(_f32(np.polynomial.polynomial.polyfit(_nodes, np.cos(2 * np.pi * _nodes), 10)[::2]))

_inline: Any = numba.extending.register_jitable(forceinline=True, _nrt=False)


@kernel
def pool(
    start: int, stop: int, sums: Array, present: Array, plan: Any, weights: Array, out: Array
) -> None:
    """Write the statistics of rows `start` to `stop` into `out`, `(n, groups, statistics)`."""
    state = np.empty(_END, _f32)
    signal, exact = np.empty(present.shape[1], _f32), np.empty(present.shape[1])
    patches = np.empty((TAPS, present.shape[1]), _f32)
    for row in range(start, stop):
        for group in range(len(weights)):
            count = _gather(sums[row], present[row], plan, group, exact, signal, patches)
            _start(state, weights[group])
            for place in range(count):
                _accumulate(_patch(patches, place), state)
            result = out[row, group]
            for j in range(_LARGEST - _SUMS):
                result[j] = state[_SUMS + j] / _f32(max(count, 1))
            for j in range(_LARGEST - _SUMS, _END - _SUMS):
                result[j] = state[_SUMS + j] * _TURN if count else 0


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
    state = np.empty(_PLACES + 2 * FILTERS, _f32)
    signal, exact = np.empty(present.shape[1], _f32), np.empty(present.shape[1])
    patches = np.empty((TAPS, present.shape[1]), _f32)
    for row in range(start, stop):
        for group in range(len(weights)):
            count = _gather(sums[row], present[row], plan, group, exact, signal, patches)
            total = out[row, group]
            total[:] = 0
            if count == 0:
                continue
            _start(state, weights[group])
            state[_SLOPES:] = 0
            for j in range(_LARGEST - _SUMS):
                state[_SUMS + j] = grad[row, group, j]
            for place in range(count):
                _differentiate(_patch(patches, place), state, _f32(1 / count), _f32(place))
            for tap in range(TAPS):
                for j in range(FILTERS):
                    at_largest = patches[tap, int(state[_PLACES + j])]
                    at_least = patches[tap, int(state[_PLACES + FILTERS + j])]
                    total[tap * FILTERS + j] = (
                        state[_SLOPES + tap * FILTERS + j]
                        + at_largest * grad[row, group, _LARGEST - _SUMS + j]
                        + at_least * grad[row, group, _LEAST - _SUMS + j]
                    )


@kernel
def _gather(
    sums: Array, present: Array, plan: Any, group: int, exact: Array, signal: Array, patches: Array
) -> int:
    """Fill the columns of `patches` for one row and group, and give their number."""
    places = plan.places[plan.bounds[group] : plan.bounds[group + 1]]
    taps = plan.taps[group]
    if len(places) == 0:
        return 0
    first, size = places[0] + taps[0], places[-1] - places[0] + taps[-1] - taps[0] + 1
    exact[:size] = 0
    for term in range(plan.corners.shape[1]):
        source, factor = sums[first + plan.corners[group, term] :], plan.factors[group, term]
        for t in range(size):
            exact[t] += factor * source[t]
    for t in range(size):
        signal[t] = exact[t]
    count = _index(0)
    for place in places:
        if present[_index(place)]:
            for tap in range(TAPS):
                patches[tap, count] = signal[_index(place + taps[tap] - first)]
            count += _index(1)
    floor = _f32(plan.floors[group])
    if floor > 0:
        for t in range(count):
            mean = squares = _f32(0)
            for tap in range(TAPS):
                mean += patches[tap, t] / _f32(TAPS)
            for tap in range(TAPS):
                squares += (patches[tap, t] - mean) ** 2
            exact[t], signal[t] = mean, _f32(1) / np.sqrt(squares / _f32(TAPS) + floor)
        for tap in range(TAPS):
            for t in range(count):
                patches[tap, t] = (patches[tap, t] - _f32(exact[t])) * signal[t]
    return np.int64(count)  # type: ignore[return-value]


@_inline
def _start(state: Array, weights: Array) -> None:
    for tap in range(TAPS):
        for j in range(FILTERS):
            state[tap * FILTERS + j] = weights[tap, j] / _TURN
    for j in range(_SUMS, _LARGEST):
        state[j] = 0
    for j in range(FILTERS):
        state[_LARGEST + j], state[_LEAST + j] = -np.inf, np.inf


@_inline
def _patch(p: Array, t: int) -> Any:
    """A column of `p` as a tuple, which stays in registers."""
    return p[0, t], p[1, t], p[2, t], p[3, t], p[4, t], p[5, t], p[6, t], p[7, t], p[8, t]


@_inline
def _accumulate(patch: Any, state: Array) -> None:
    for j in range(FILTERS):
        turns = _response(patch, state, j)
        state[_LARGEST + j] = max(state[_LARGEST + j], turns)
        state[_LEAST + j] = min(state[_LEAST + j], turns)
        z = _phasor(turns)
        _add(z, state, _SUMS + j)
        _add(_squared(z), state, _SUMS + 2 * FILTERS + j)
        _add(_squared(_squared(z)), state, _SUMS + 4 * FILTERS + j)


@_inline
def _differentiate(patch: Any, state: Array, share: Any, place: Any) -> None:
    """Here the state holds the gradient of each mean where `_accumulate` has its sum."""
    for j in range(FILTERS):
        turns = _response(patch, state, j)
        _note(turns > state[_LARGEST + j], turns, place, state, _LARGEST + j, _PLACES + j)
        _note(turns < state[_LEAST + j], turns, place, state, _LEAST + j, _PLACES + FILTERS + j)
        z = _phasor(turns)
        slope = share * (
            _tangent(z, state, _SUMS + j)
            + _f32(2) * _tangent(_squared(z), state, _SUMS + 2 * FILTERS + j)
            + _f32(4) * _tangent(_squared(_squared(z)), state, _SUMS + 4 * FILTERS + j)
        )
        _add_three(slope, patch[0:3], state, _SLOPES + j)
        _add_three(slope, patch[3:6], state, _SLOPES + 3 * FILTERS + j)
        _add_three(slope, patch[6:9], state, _SLOPES + 6 * FILTERS + j)


@_inline
def _add(z: Any, state: Array, at: int) -> None:
    state[at] += z[0]
    state[at + FILTERS] += z[1]


@_inline
def _add_three(factor: Any, values: Any, state: Array, at: int) -> None:
    _add((factor * values[0], factor * values[1]), state, at)
    state[at + 2 * FILTERS] += factor * values[2]


@_inline
def _tangent(z: Any, state: Array, at: int) -> Any:
    return z[0] * state[at + FILTERS] - z[1] * state[at]


@_inline
def _note(record: bool, turns: Any, place: Any, state: Array, at: int, place_at: int) -> None:
    state[at] = turns if record else state[at]
    state[place_at] = place if record else state[place_at]


@_inline
def _response(patch: Any, state: Array, j: int) -> Any:
    v, w, n = patch, state, FILTERS
    left = v[0] * w[j] + v[1] * w[n + j] + v[2] * w[2 * n + j] + v[3] * w[3 * n + j]
    right = v[5] * w[5 * n + j] + v[6] * w[6 * n + j] + v[7] * w[7 * n + j] + v[8] * w[8 * n + j]
    return left + v[4] * w[4 * n + j] + right


@_inline
def _phasor(turns: Any) -> Any:
    r = turns - np.rint(turns)
    q = r * r
    cos = _COS[0] + q * (_COS[1] + q * (_COS[2] + q * (_COS[3] + q * (_COS[4] + q * _COS[5]))))
    return cos, r * (_SIN[0] + q * (_SIN[1] + q * (_SIN[2] + q * (_SIN[3] + q * _SIN[4]))))


@_inline
def _squared(z: Any) -> Any:
    cos, sin = z
    twice = sin + sin
    return _f32(1) - twice * sin, twice * cos
