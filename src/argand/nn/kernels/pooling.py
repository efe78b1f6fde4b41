"""Max-pooling in one pass each way."""

from typing import Any

import numpy as np
from torch import Tensor

from argand.jit import kernel
from argand.nn.kernels.arrays import Array, run, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback
from argand.nn.kernels.taps import Planes, table, window
from argand.nn.parts import is_channels_last


def max_pool(
    z: Tensor, axes: tuple[tuple[Any, ...], ...], split: bool, rectify: bool
) -> tuple[tuple[Tensor], Pullback]:
    """Pool `(N, C, ...)` by modulus, or each part alone if `split`; after CReLU if `rectify`."""
    planes = Planes.of(z, is_channels_last(z))
    x = to_array(z, planes.last)
    shape, dtype, real, count = x.shape, x.dtype, x.real.dtype, planes.number
    item, step = (real, 2 * planes.channels) if split else (dtype, planes.channels)
    taps, _, sizes = table(window, axes, step, np.bool_)
    out = np.empty((count, len(taps) * step), item)
    sources = np.empty(out.shape, np.uint32)
    passed = np.empty((count, 2 * len(taps) * planes.channels if rectify else 0), np.bool_)
    run(_choose, count, x.reshape(count, -1).view(real), taps, split, out, sources, passed)

    def pullback(grad: Tensor, _: Tensor) -> tuple[Tensor]:
        grads = to_array(grad, planes.last).reshape(count, -1).view(real)
        result = np.empty(shape, dtype)
        run(_scatter, count, result.reshape(count, -1).view(item), grads, sources, passed)
        return (to_tensor(result, planes.last),)

    return (to_tensor(out.view(dtype).reshape(planes.shape(sizes)), planes.last),), pullback


@kernel
def _choose(
    start: int,
    stop: int,
    parts: Array,
    taps: Array,
    split: bool,
    out: Array,
    sources: Array,
    passed: Array,
) -> None:
    step = np.uint64(out.shape[1] // len(taps))
    floor = parts.dtype.type(0 if passed.size else -np.inf)
    ranks = np.empty(parts.shape[1] if split else parts.shape[1] // 2, np.int64)
    for plane in range(start, stop):
        _rank(parts[plane], split, floor, ranks)
        values, results, origins = parts[plane].view(out.dtype), out[plane], sources[plane]
        done = np.uint64(0)
        for output in range(len(taps)):
            for channel in range(step):
                source = taps[output, 0] + channel
                best = ranks[source]
                for tap in range(1, taps.shape[1]):
                    other = taps[output, tap] + channel
                    source = other if ranks[other] > best else source
                    best = max(ranks[other], best)
                results[done], origins[done] = values[source], source
                done += np.uint64(1)
        chosen, positive = results.view(parts.dtype), passed[plane]
        for i in range(len(positive)):
            positive[i] = not chosen[i] <= floor
            chosen[i] = _above(chosen[i], floor)


@kernel
def _rank(parts: Array, split: bool, floor: float, ranks: Array) -> None:
    """Give each item an integer in the same order, NaN on top: integers compare with no branch."""
    top = np.iinfo(np.int64).max
    if split:
        for i in range(len(ranks)):
            size = np.float64(parts[i]).view(np.int64) & top
            ranks[i] = -size if parts[i] < 0 else size
    else:
        for i in range(len(ranks)):
            re = np.float64(_above(parts[2 * i], floor))
            im = np.float64(_above(parts[2 * i + 1], floor))
            ranks[i] = np.float64(re * re + im * im).view(np.int64) & top


@kernel
def _above(value: float, floor: float) -> float:
    return floor if value < floor else value  # NaN stays NaN


@kernel
def _scatter(
    start: int, stop: int, result: Array, grads: Array, sources: Array, passed: Array
) -> None:
    masked = np.empty(passed.shape[1], grads.dtype)
    for plane in range(start, stop):
        target, parts, origins, positive = (
            result[plane],
            grads[plane],
            sources[plane],
            passed[plane],
        )
        for i in range(len(masked)):
            masked[i] = parts[i] if positive[i] else 0
        values = (masked if len(masked) else parts).view(result.dtype)
        for i in range(len(target)):
            target[i] = 0
        for i in range(len(values)):
            target[origins[i]] += values[i]
