"""The inner loops of `argand.nn.spectral.PairedPhasors`, in single precision."""

import math

import numpy as np
from torch import Tensor

from argand.jit import borrowing_kernel
from argand.nn.kernels.arrays import Array, run, to_array, to_tensor
from argand.nn.kernels.dispatch import Pullback

# Taylor's series in x², highest power first. On ±π/2 they are exact to rounding.
_SIN = tuple(np.float32((-1) ** k / math.factorial(2 * k + 1)) for k in range(6, -1, -1))
_COS = tuple(np.float32((-1) ** k / math.factorial(2 * k)) for k in range(6, -1, -1))


def paired_phasors(angles: Tensor, dim: int, scale: float) -> tuple[tuple[Tensor], Pullback]:
    """scale·(e^{iu} + e^{iu′}) for the two halves of axis `dim`, and its pullback."""
    shape = list(angles.shape)
    shape[dim] //= 2
    rows, factor = math.prod(shape[:dim]), np.float32(scale)

    def pullback(grad: Tensor, angles: Tensor) -> list[Tensor]:
        result = np.empty(angles.shape, np.float32)
        pairs, parts = to_array(angles).reshape(rows, 2, -1), _parts(to_array(grad), rows)
        run(_backward, rows, pairs, factor, parts, result.reshape(pairs.shape))
        return [to_tensor(result)]

    output = np.empty(shape, np.complex64)
    run(_forward, rows, to_array(angles).reshape(rows, 2, -1), factor, _parts(output, rows))
    return (to_tensor(output),), pullback


def _parts(z: Array, rows: int) -> Array:
    return z.reshape(rows, -1).view(np.float32)


@borrowing_kernel
def _forward(start: int, stop: int, pairs: Array, scale: float, output: Array) -> None:
    for row in range(start, stop):
        first, second, parts = pairs[row, 0], pairs[row, 1], output[row]
        for j in range(len(first)):
            cos, sin = _phasor(first[j])
            other_cos, other_sin = _phasor(second[j])
            parts[2 * j], parts[2 * j + 1] = scale * (cos + other_cos), scale * (sin + other_sin)


@borrowing_kernel
def _backward(start: int, stop: int, pairs: Array, scale: float, grad: Array, out: Array) -> None:
    for row in range(start, stop):
        for half in range(2):
            angles, parts, result = pairs[row, half], grad[row], out[row, half]
            for j in range(len(angles)):
                cos, sin = _phasor(angles[j])
                result[j] = scale * (cos * parts[2 * j + 1] - sin * parts[2 * j])


@borrowing_kernel
def _phasor(angle: float) -> tuple[np.float32, np.float32]:
    """Cosine and sine, from those of half the angle. Unlike `math.sin`, this vectorises."""
    turns = np.float64(angle) / (2 * np.pi)
    half = np.float32((turns - np.rint(turns)) * np.pi)
    cos = sin = np.float32(0)
    for k in range(len(_SIN)):
        cos, sin = cos * (half * half) + _COS[k], sin * (half * half) + _SIN[k]
    sin *= half
    return (cos - sin) * (cos + sin), (sin + sin) * cos
