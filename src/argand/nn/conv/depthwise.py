"""Filters that each read one channel, in one pass each way.

A padded channel lies flat in memory, so each tap is one offset, whatever the number of axes. Its
two parts are kept apart, so that the loops vectorise.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from torch import Tensor

from argand.jit import borrowing_kernel, kernel
from argand.nn.conv.geometry import Geometry
from argand.nn.kernels.arrays import Array, run, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback

_RUN = 1024  # places that all taps visit before moving on, while they are in the cache


class _Places(NamedTuple):
    """Offsets into a padded channel."""

    inputs: Array
    outputs: Array  # of the first tap of each
    taps: Array
    size: int


def convolve(
    input: Tensor, weight: Tensor, bias: Tensor, *, geometry: Geometry
) -> tuple[tuple[Tensor], Pullback]:
    """For complex `(N, C, ...)` input, and m filters for each channel as `(m·C, 1, ..., 2)`."""
    samples, channels, *size = input.shape
    places, count = _places(tuple(size), weight.shape[2:-1], geometry), samples * channels

    def arrays(input: Tensor, weight: Tensor) -> tuple[Array, Array]:
        filters = to_array(weight).reshape(channels, -1, len(places.taps), 2)
        return to_array(input).reshape(count, -1), filters

    def pullback(grad: Tensor, input: Tensor, weight: Tensor, _: Tensor) -> list[Tensor | None]:
        x, filters = arrays(input, weight)
        grads = to_array(grad).reshape(count, filters.shape[1], -1)
        result = np.empty(x.shape if input.requires_grad else (0, 0), x.dtype)
        sums = run(_backward, count, x, filters, places, grads, result)
        sums = to_tensor(sums.astype(filters.dtype)).flatten(0, 1)
        grad_input = to_tensor(result.reshape(input.shape)) if input.requires_grad else None
        return [grad_input, sums[:, :-1].reshape(weight.shape), sums[:, -1]]

    x, filters = arrays(input, weight)
    out = np.empty((samples, len(weight), *geometry.output_size(size, weight.shape[2:-1])), x.dtype)
    biases = to_array(bias).reshape(channels, -1, 2)
    run(_forward, count, x, filters, places, biases, out.reshape(count, filters.shape[1], -1))
    return (to_tensor(out),), pullback


@functools.lru_cache(maxsize=16)
def _places(size: tuple[int, ...], taps: tuple[int, ...], geometry: Geometry) -> _Places:
    padded = [n + 2 * pad for n, pad in zip(size, geometry.padding, strict=True)]

    def offsets(counts: tuple[int, ...], steps: tuple[int, ...]) -> Array:
        axes = np.ix_(*(step * np.arange(n) for n, step in zip(counts, steps, strict=True)))
        return np.ravel(np.ravel_multi_index(axes, padded)).astype(np.uint32)

    return _Places(
        offsets(size, (1,) * len(size)) + np.uint32(np.ravel_multi_index(geometry.padding, padded)),
        offsets(geometry.output_size(size, taps), geometry.stride),
        offsets(taps, geometry.dilation),
        math.prod(padded),
    )


@kernel
def _forward(
    start: int, stop: int, x: Array, filters: Array, places: _Places, biases: Array, out: Array
) -> None:
    signal = np.zeros((2, places.size), filters.dtype)
    result = np.empty_like(signal)
    end = places.outputs[-1] + 1
    for plane in range(start, stop):
        channel = plane % len(filters)
        _spread(x[plane], places.inputs, signal)
        for m, weights in enumerate(filters[channel]):
            result[0], result[1] = biases[channel, m]
            for at in range(0, end, _RUN):
                length = min(_RUN, end - at)
                for tap, (re, im) in enumerate(weights):
                    _add_product(re, im, signal, at + places.taps[tap], result, at, length)
            _collect(result, places.outputs, out[plane, m])


@kernel
def _backward(
    start: int, stop: int, x: Array, filters: Array, places: _Places, grads: Array, out: Array
) -> Array:
    """Gives the gradient of each filter's taps and bias. `out`, unless empty, gets the input's."""
    signal = np.zeros((2, places.size), filters.dtype)
    grad, result = np.zeros_like(signal), np.empty_like(signal)
    sums = np.zeros((*filters.shape[:2], len(places.taps) + 1, 2))
    end = places.outputs[-1] + 1
    for plane in range(start, stop):
        channel = plane % len(filters)
        _spread(x[plane], places.inputs, signal)
        result[:] = 0
        for m, weights in enumerate(filters[channel]):
            _spread(grads[plane, m], places.outputs, grad)
            for at in range(0, end, _RUN):
                length = min(_RUN, end - at)
                for tap, (re, im) in enumerate(weights):
                    shifted = at + places.taps[tap]
                    if len(out):
                        _add_product(re, -im, grad, at, result, shifted, length)
                    _add_inner(grad, at, signal, shifted, length, sums[channel, m, tap])
                _add_total(grad, at, length, sums[channel, m, -1])
        if len(out):
            _collect(result, places.inputs, out[plane])
    return sums


@borrowing_kernel
def _spread(values: Array, offsets: Array, parts: Array) -> None:
    for i in range(len(offsets)):
        parts[0, offsets[i]], parts[1, offsets[i]] = values[i].real, values[i].imag


@borrowing_kernel
def _collect(parts: Array, offsets: Array, values: Array) -> None:
    for i in range(len(offsets)):
        values[i] = complex(parts[0, offsets[i]], parts[1, offsets[i]])


@borrowing_kernel
def _add_product(re: float, im: float, x: Array, x_at: int, y: Array, y_at: int, n: int) -> None:
    """y += (re + i·im)·x, over n places."""
    a, b, real, imag = x[0, x_at:], x[1, x_at:], y[0, y_at:], y[1, y_at:]
    for i in range(n):
        p, q = a[i], b[i]
        real[i] += re * p - im * q
        imag[i] += re * q + im * p


@borrowing_kernel
def _add_inner(g: Array, g_at: int, x: Array, x_at: int, n: int, total: Array) -> None:
    """total += Σ g·x̄, over n places."""
    a, b, c, d = g[0, g_at:], g[1, g_at:], x[0, x_at:], x[1, x_at:]
    real = imag = g.dtype.type(0)
    for i in range(n):
        real += a[i] * c[i] + b[i] * d[i]
        imag += b[i] * c[i] - a[i] * d[i]
    total[0] += real
    total[1] += imag


@borrowing_kernel
def _add_total(g: Array, at: int, n: int, total: Array) -> None:
    for part in range(2):
        values, value = g[part, at:], g.dtype.type(0)
        for i in range(n):
            value += values[i]
        total[part] += value
