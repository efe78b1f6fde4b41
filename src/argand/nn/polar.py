"""Takes and sets the modulus, with gradients that stay finite at and near zero."""

import torch
from torch import Tensor

from argand.errors import InputError
from argand.nn.kernels.dispatch import accelerated, load
from argand.nn.parts import from_parts, to_parts


def modulus(z: Tensor) -> Tensor:
    """|z|, as `torch.abs` gives it."""
    # For a few values, the kernel's call costs more than its speed saves.
    if not z.is_complex() or torch.compiler.is_compiling() or z.numel() < 8192:
        return z.abs()
    return accelerated(lambda z: (z.abs(),), lambda z: load("polar").modulus(z, 0.0), z)[0]


def floor_of(dtype: torch.dtype) -> float:
    """Below this a value counts as 0, since 1/|z| would soon overflow: 1e-31 in float32."""
    limits = torch.finfo(dtype)
    return limits.tiny / limits.eps


def floored_modulus(z: Tensor) -> Tensor:
    """|z| of a complex `z`, or the floor where `z` counts as 0."""
    floor = floor_of(z.dtype)
    return accelerated(_floored_modulus, lambda z: load("polar").modulus(z, floor), z)[0]


def with_modulus(z: Tensor, amplitude: Tensor) -> Tensor:
    """amplitude·z/|z|, where `amplitude` is some f of `floored_modulus(z)`.

    At 0 it is 0. Its slope there is f′(0) if f(0) = 0, and 0 if f(0) ≠ 0 makes it jump.
    """
    if amplitude.shape != z.shape or amplitude.is_complex():
        raise InputError("The function of the amplitude must be real, and keep its shape")
    floor = floor_of(z.dtype)
    return accelerated(
        _with_modulus, lambda *inputs: load("polar").with_modulus(*inputs, floor), z, amplitude
    )[0]


def _floored_modulus(z: Tensor) -> tuple[Tensor]:
    re, im = to_parts(z).unbind(-1)
    floor = floor_of(z.dtype)
    # Squares of the scaled parts neither overflow nor vanish.
    size = torch.maximum(re.detach().abs(), im.detach().abs()).clamp_min(floor)
    squares = (re / size).square() + (im / size).square()
    return (size * torch.where(size <= floor, 1, squares).sqrt(),)


def _with_modulus(z: Tensor, amplitude: Tensor) -> tuple[Tensor]:
    (length,), floor = _floored_modulus(z), floor_of(z.dtype)
    jumps = (length <= floor) & (amplitude.abs() > floor**0.5)
    direction = to_parts(z) / length.unsqueeze(-1)
    return (from_parts(direction * torch.where(jumps, 0, amplitude).unsqueeze(-1)),)
