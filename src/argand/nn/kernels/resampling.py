"""Averaging and interpolation: each output is a weighted sum of a few inputs."""

from typing import Any

import numpy as np
from torch import Tensor

from argand.jit import kernel
from argand.nn.kernels import taps
from argand.nn.kernels.arrays import Array, run, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback
from argand.nn.parts import is_channels_last


def resample(
    z: Tensor, rule: str, axes: tuple[tuple[Any, ...], ...]
) -> tuple[tuple[Tensor], Pullback]:
    """Apply a rule of `argand.nn.kernels.taps` along each trailing axis of `(N, C, ...)`."""
    planes = taps.Planes.of(z, is_channels_last(z))
    x = to_array(z, planes.last)
    shape, flat = x.shape, (planes.number, -1)
    offsets, weights, sizes = taps.table(getattr(taps, rule), axes, planes.channels, x.real.dtype)
    out = np.empty(planes.shape(sizes), x.dtype)
    run(_gather, planes.number, x.reshape(flat), offsets, weights, out.reshape(flat))

    def pullback(grad: Tensor, _: Tensor) -> tuple[Tensor]:
        grads = to_array(grad, planes.last).reshape(flat)
        result = np.empty(shape, grads.dtype)
        run(_spread, planes.number, result.reshape(flat), offsets, weights, grads)
        return (to_tensor(result, planes.last),)

    return (to_tensor(out, planes.last),), pullback


@kernel
def _gather(start: int, stop: int, x: Array, offsets: Array, weights: Array, out: Array) -> None:
    step = np.uint64(out.shape[1] // len(offsets))
    for plane in range(np.uint64(start), np.uint64(stop)):
        for output in range(np.uint64(len(offsets))):
            for channel in range(step):
                re = im = weights.dtype.type(0)
                for tap in range(offsets.shape[1]):
                    weight = weights[output, tap]
                    if weight == 0:
                        break
                    z = x[plane, offsets[output, tap] + channel]
                    re, im = re + weight * z.real, im + weight * z.imag
                out[plane, output * step + channel] = complex(re, im)


@kernel
def _spread(
    start: int, stop: int, result: Array, offsets: Array, weights: Array, grads: Array
) -> None:
    step = np.uint64(grads.shape[1] // len(offsets))
    for plane in range(np.uint64(start), np.uint64(stop)):
        for i in range(result.shape[1]):
            result[plane, i] = 0
        for output in range(np.uint64(len(offsets))):
            for channel in range(step):
                grad = grads[plane, output * step + channel]
                for tap in range(offsets.shape[1]):
                    weight = weights[output, tap]
                    if weight == 0:
                        break
                    part = complex(weight * grad.real, weight * grad.imag)
                    result[plane, offsets[output, tap] + channel] += part
