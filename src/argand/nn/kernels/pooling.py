"""Max-pooling in one pass each way, for any number of axes.

A table lists the positions that each window reads, so the kernels know nothing of geometry.
A plane is a flat run of memory: one channel, or all of a channels-last sample.
"""

import functools
import math

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from argand.jit import kernel
from argand.nn.kernels.arrays import Array, run, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback
from argand.nn.parts import is_channels_last
from argand.nn.windows import Windows


def max_pool(
    z: Tensor, windows: Windows, split: bool, rectify: bool
) -> tuple[tuple[Tensor], Pullback]:
    """Pool `(N, C, ...)` by modulus, or each part alone if `split`; after CReLU if `rectify`."""
    last = is_channels_last(z)
    x = to_array(z, last)
    shape, dtype, real = x.shape, x.dtype, x.real.dtype
    item = real if split else dtype  # what a window chooses among
    count, channels = (len(x), shape[-1]) if last else (shape[0] * shape[1], 1)
    step = channels * (2 if split else 1)
    taps, sizes = _taps(z.shape[2:], windows, step)
    out = np.empty((len(x), *sizes, channels) if last else (*shape[:2], *sizes), dtype)
    sources = np.empty((count, len(taps) * step), np.uint32)
    passed = np.empty((count, 2 * len(taps) * channels if rectify else 0), np.bool_)

    def planes(array: Array, kind: DTypeLike = real) -> Array:
        return array.reshape(count, -1).view(kind)

    floor = real.type(0 if rectify else -np.inf)
    run(_choose, count, planes(x), taps, split, floor, planes(out, item), sources, passed)

    def pullback(grad: Tensor, _: Tensor) -> tuple[Tensor]:
        result = np.empty(shape, dtype)
        run(_scatter, count, planes(result, item), planes(to_array(grad, last)), sources, passed)
        return (to_tensor(result, last),)

    return (to_tensor(out, last),), pullback


@functools.lru_cache(maxsize=32)
def _taps(sizes: tuple[int, ...], windows: Windows, step: int) -> tuple[Array, tuple[int, ...]]:
    """The `(windows, taps)` offsets, positions being `step` apart, and the size of the output."""
    table = np.zeros((1, 1), np.int64)
    counts = []
    for size, width, stride, padding, dilation in zip(sizes, *windows[:4], strict=True):
        # torch settles the number of windows, and refuses those that do not fit.
        line = torch.zeros(1, size, device="cpu")
        count = torch.max_pool1d(line, width, stride, padding, dilation, windows.ceil_mode).numel()
        axis = stride * np.arange(count)[:, None] + dilation * np.arange(width) - padding
        inside = (axis >= 0) & (axis < size)
        # A tap in the padding repeats the window's first real one, which changes no maximum.
        first = np.take_along_axis(axis, inside.argmax(1)[:, None], 1).clip(0, size - 1)
        axis = np.where(inside, axis, first)
        table = table[:, None, :, None] * size + axis[:, None, :]
        table = table.reshape(math.prod(table.shape[:2]), -1)
        counts.append(count)
    return (table * step).astype(np.uint32), tuple(counts)


@kernel
def _choose(
    start: int,
    stop: int,
    parts: Array,
    taps: Array,
    split: bool,
    floor: float,
    out: Array,
    sources: Array,
    passed: Array,
) -> None:
    step = np.uint64(out.shape[1] // len(taps))
    ranks = np.empty(parts.shape[1] if split else parts.shape[1] // 2, np.int64)
    for plane in range(start, stop):
        _rank(parts[plane], split, floor, ranks)
        values, results, origins = parts[plane].view(out.dtype), out[plane], sources[plane]
        done = np.uint64(0)
        for window in range(len(taps)):
            for channel in range(step):
                source = taps[window, 0] + channel
                best = ranks[source]
                for tap in range(1, taps.shape[1]):
                    other = taps[window, tap] + channel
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
