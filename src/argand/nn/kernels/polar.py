"""The modulus and its replacement, one pass each way, on data as it lies in memory."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from argand.jit import kernel
from argand.nn.kernels.arrays import Array, run
from argand.nn.kernels.dispatch import Pullback
from argand.nn.parts import memory_order


class _Layout:
    """Flattens tensors in the memory order of one of them, and back."""

    def __init__(self, z: Tensor) -> None:
        self.order = None if z.is_contiguous() else memory_order(z)
        self.shape = z.shape if self.order is None else [z.shape[axis] for axis in self.order]

    def flat(self, tensor: Tensor) -> Array:
        ordered = tensor if self.order is None else tensor.permute(self.order)
        return ordered.contiguous().numpy(force=True).reshape(-1)

    def tensor(self, flat: Array) -> Tensor:
        array = flat.reshape(self.shape)
        return torch.from_numpy(array.transpose(np.argsort(self.order)) if self.order else array)


def modulus(z: Tensor, floor: float) -> tuple[tuple[Tensor], Pullback]:
    """|z|, or `floor` where neither part is above it."""
    layout = _Layout(z)
    x = layout.flat(z)
    out = np.empty(len(x), x.real.dtype)
    run(_modulus, len(x), x, floor, out)

    def pullback(grad: Tensor, z: Tensor) -> tuple[Tensor]:
        x = layout.flat(z)
        result = np.empty_like(x)
        run(_modulus_backward, len(x), x, floor, layout.flat(grad), result)
        return (layout.tensor(result),)

    return (layout.tensor(out),), pullback


def with_modulus(z: Tensor, amplitude: Tensor, floor: float) -> tuple[tuple[Tensor], Pullback]:
    """As `argand.nn.polar.with_modulus`."""
    layout = _Layout(z)
    x = layout.flat(z)
    out = np.empty_like(x)
    run(_rescale, len(x), x, floor, layout.flat(amplitude), out)

    def pullback(grad: Tensor, z: Tensor, amplitude: Tensor) -> tuple[Tensor, Tensor]:
        x, a = layout.flat(z), layout.flat(amplitude)
        of_x, of_a = np.empty_like(x), np.empty_like(a)
        run(_rescale_backward, len(x), x, floor, a, layout.flat(grad), of_x, of_a)
        return layout.tensor(of_x), layout.tensor(of_a)

    return (layout.tensor(out),), pullback


@kernel
def _length(z: complex, floor: float) -> tuple[float, Any]:
    """|z| or `floor`, and whether `z` counts as 0. Unlike `hypot`, this vectorises."""
    re, im = abs(np.float64(z.real)), abs(np.float64(z.imag))
    large, small = (im, re) if re < im else (re, im)
    ratio = 1.0 if small == large else small / large
    zero = re <= floor and im <= floor
    return floor if zero else large * math.sqrt(1 + ratio * ratio), zero


@kernel
def _modulus(start: int, stop: int, x: Array, floor: float, out: Array) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        out[i] = _length(x[i], floor)[0]


@kernel
def _modulus_backward(
    start: int, stop: int, x: Array, floor: float, grads: Array, result: Array
) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        length, zero = _length(x[i], floor)
        gain = 0.0 if zero else grads[i] / length
        result[i] = complex(gain * x[i].real, gain * x[i].imag)


@kernel
def _inverse_length(z: complex, floor: float, amplitude: float) -> tuple[float, bool]:
    length, zero = _length(z, floor)
    return 0.0 if zero & (abs(amplitude) > math.sqrt(floor)) else 1 / length, zero


@kernel
def _rescale(start: int, stop: int, x: Array, floor: float, amplitudes: Array, out: Array) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        gain = amplitudes[i] * _inverse_length(x[i], floor, amplitudes[i])[0]
        out[i] = complex(gain * x[i].real, gain * x[i].imag)


@kernel
def _rescale_backward(
    start: int,
    stop: int,
    x: Array,
    floor: float,
    amplitudes: Array,
    grads: Array,
    of_x: Array,
    of_amplitudes: Array,
) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        inverse, zero = _inverse_length(x[i], floor, amplitudes[i])
        cos, sin, grad = x[i].real * inverse, x[i].imag * inverse, grads[i]
        along = cos * grad.real + sin * grad.imag
        # Only the part of the gradient that turns z reaches it this way.
        radial, gain = 0.0 if zero else along, amplitudes[i] * inverse
        of_x[i] = complex(gain * (grad.real - radial * cos), gain * (grad.imag - radial * sin))
        of_amplitudes[i] = along
