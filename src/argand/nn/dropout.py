"""Dropout with one mask for both parts, so that a value is kept whole or dropped whole."""

from typing import ClassVar

import torch
from torch import Tensor

from argand.errors import InputError
from argand.nn.parts import elementwise, scale
from argand.nn.windows import check_axes


class _Dropout(torch.nn.Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise InputError(f"The dropout probability must be between 0 and 1, not {p}")
        self.p, self.inplace = p, inplace

    def extra_repr(self) -> str:
        return f"p={self.p}"


class Dropout(_Dropout):
    """Zeroes each value with probability `p`, and scales the rest by 1/(1 − p). Never in place."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input


class _ChannelDropout(_Dropout):
    dimensions: ClassVar[int]

    def forward(self, input: Tensor) -> Tensor:
        check_axes(self, input, self.dimensions)
        # As in torch, Dropout2d reads three axes as (N, C, L).
        leading = 2 if self.dimensions == 2 else input.dim() - self.dimensions
        if not self.training or self.p == 0:
            return input
        shape = *input.shape[:leading], *[1] * (input.dim() - leading)
        return scale(input, _mask(shape, self.p, input))


class Dropout1d(_ChannelDropout):
    """Zeroes whole channels of `(N, C, L)` or `(C, L)`."""

    dimensions = 1


class Dropout2d(_ChannelDropout):
    """Zeroes whole channels of `(N, C, H, W)`."""

    dimensions = 2


class Dropout3d(_ChannelDropout):
    """Zeroes whole channels of `(N, C, D, H, W)` or `(C, D, H, W)`."""

    dimensions = 3


def dropout(z: Tensor, p: float) -> Tensor:
    """`z` with each value zeroed with probability `p`, and its mean kept."""
    return z if p == 0 else elementwise(lambda z: scale(z, _mask(z.shape, p, z)), z)


def _mask(shape: tuple[int, ...], p: float, z: Tensor) -> Tensor:
    # Drawing uniform numbers is several times faster than `bernoulli_` on the CPU.
    kept = torch.rand(shape, dtype=torch.float32, device=z.device).ge_(p)
    is_double = z.dtype in (torch.complex128, torch.float64)
    return (kept.double() if is_double else kept).div_(1 - p or 1)
