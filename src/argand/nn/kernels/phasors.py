"""The inner loops of `argand.nn.spectral.PairedPhasors`."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from argand.jit import borrowing_kernel
from argand.nn.kernels.arrays import Array, run, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback

Series = tuple[tuple[Any, Any], ...]


def _taylor(real: type[np.floating], terms: int) -> Series:
    """The coefficients of cos x and of sin x / x in x², highest power first."""
    return tuple(
        (real((-1) ** k / math.factorial(2 * k)), real((-1) ** k / math.factorial(2 * k + 1)))
        for k in reversed(range(terms))
    )


# On ±π/2, each is exact to rounding.
_SERIES = {torch.float32: _taylor(np.float32, 7), torch.float64: _taylor(np.float64, 11)}


def paired_phasors(angles: Tensor, dim: int, scale: float) -> tuple[tuple[Tensor], Pullback]:
    """scale·(e^{iu} + e^{iu′}) for the two halves of axis `dim`, and its pullback."""
    shape = list(angles.shape)
    shape[dim] //= 2
    rows, series = math.prod(shape[:dim]), _SERIES[angles.dtype]
    real = type(series[0][0])

    def pullback(grad: Tensor, angles: Tensor) -> list[Tensor]:
        result = np.empty(angles.shape, real)
        pairs, parts = to_array(angles).reshape(rows, 2, -1), _parts(to_array(grad), rows)
        run(_backward, rows, pairs, series, real(scale), parts, result.reshape(pairs.shape))
        return [to_tensor(result)]

    output = np.empty(shape, np.result_type(real, np.complex64))
    pairs = to_array(angles).reshape(rows, 2, -1)
    run(_forward, rows, pairs, series, real(scale), _parts(output, rows))
    return (to_tensor(output),), pullback


def _parts(z: Array, rows: int) -> Array:
    return z.reshape(rows, -1).view(z.real.dtype)


@borrowing_kernel
def _forward(
    start: int, stop: int, pairs: Array, series: Series, scale: float, output: Array
) -> None:
    for row in range(start, stop):
        first, second, parts = pairs[row, 0], pairs[row, 1], output[row]
        for j in range(len(first)):
            cos, sin = _phasor(first[j], series)
            other_cos, other_sin = _phasor(second[j], series)
            parts[2 * j], parts[2 * j + 1] = scale * (cos + other_cos), scale * (sin + other_sin)


@borrowing_kernel
def _backward(
    start: int, stop: int, pairs: Array, series: Series, scale: float, grad: Array, out: Array
) -> None:
    for row in range(start, stop):
        for half in range(2):
            angles, parts, result = pairs[row, half], grad[row], out[row, half]
            for j in range(len(angles)):
                cos, sin = _phasor(angles[j], series)
                result[j] = scale * (cos * parts[2 * j + 1] - sin * parts[2 * j])


@borrowing_kernel
def _phasor(angle: float, series: Series) -> tuple[Any, Any]:
    """Cosine and sine, from those of half the angle. Unlike `math.sin`, this vectorises."""
    turns = np.float64(angle) / (2 * np.pi)
    cos, sin = series[0]
    half = type(cos)((turns - np.rint(turns)) * np.pi)
    for k in range(1, len(series)):
        cos, sin = cos * (half * half) + series[k][0], sin * (half * half) + series[k][1]
    sin *= half
    return (cos - sin) * (cos + sin), (sin + sin) * cos
