"""Initialisers for complex tensors, such as `layer.weight`. Each fills its argument in place.

A variance here is E|w|², which the two parts share equally.
"""

import math
from typing import Literal

import torch
from torch import Generator, Tensor

from argand.errors import InputError

Mode = Literal["fan_in", "fan_out"]


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: Mode = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """He et al.: a circular normal with fan·E|w|² = gain², which is 2 by default."""
    return _normal(tensor, _he_variance(tensor, a, mode, nonlinearity), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: Mode = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """He et al.: uniform parts with fan·E|w|² = gain², which is 2 by default."""
    return _uniform(tensor, _he_variance(tensor, a, mode, nonlinearity), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Glorot and Bengio: a circular normal with E|w|² = 2·gain²/(fan_in + fan_out)."""
    return _normal(tensor, _glorot_variance(tensor, gain), generator)


def xavier_uniform_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Glorot and Bengio: uniform parts with E|w|² = 2·gain²/(fan_in + fan_out)."""
    return _uniform(tensor, _glorot_variance(tensor, gain), generator)


def rayleigh_(
    tensor: Tensor, criterion: Literal["he", "glorot"] = "he", generator: Generator | None = None
) -> Tensor:
    """Trabelsi et al.: a Rayleigh modulus and a uniform phase, which make a circular normal."""
    if criterion not in ("he", "glorot"):
        raise InputError(f"criterion must be 'he' or 'glorot', not {criterion!r}")
    fill = kaiming_normal_ if criterion == "he" else xavier_normal_
    return fill(tensor, generator=generator)


@torch.no_grad()
def unitary_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """A Haar-random matrix `(out, rest)` whose singular values all equal `gain`."""
    _fans(tensor)
    matrix = _normal(torch.empty_like(tensor).flatten(1), 1, generator)
    wide = matrix.shape[0] < matrix.shape[1]
    q, r = torch.linalg.qr(matrix.T if wide else matrix)
    q = q * r.diagonal().sgn()  # QR's own choice of phases is not uniform
    return tensor.copy_(gain * (q.T if wide else q).reshape(tensor.shape))


def _fans(tensor: Tensor) -> dict[str, int]:
    if not tensor.is_complex() or tensor.dim() < 2:
        raise InputError(
            "Expected a complex tensor with two or more axes, such as layer.weight; "
            f"got {tensor.dtype} of shape {tuple(tensor.shape)}"
        )
    taps = math.prod(tensor.shape[2:])
    return {"fan_in": max(tensor.shape[1] * taps, 1), "fan_out": max(tensor.shape[0] * taps, 1)}


def _he_variance(tensor: Tensor, a: float, mode: Mode, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise InputError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
    gain = torch.nn.init.calculate_gain(nonlinearity, a)  # type: ignore[arg-type]
    return gain**2 / _fans(tensor)[mode]


def _glorot_variance(tensor: Tensor, gain: float) -> float:
    return 2 * gain**2 / sum(_fans(tensor).values())


@torch.no_grad()
def _normal(tensor: Tensor, variance: float, generator: Generator | None) -> Tensor:
    torch.view_as_real(tensor).normal_(0, math.sqrt(variance / 2), generator=generator)
    return tensor


@torch.no_grad()
def _uniform(tensor: Tensor, variance: float, generator: Generator | None) -> Tensor:
    bound = math.sqrt(3 * variance / 2)
    torch.view_as_real(tensor).uniform_(-bound, bound, generator=generator)
    return tensor
