"""The one kind of operator whose norms are computed: a grouped convolution on 0 to 3 axes."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from argand.norms.axis import Axis


@dataclass(frozen=True)
class LinearMap:
    """A convolution on one sample. With no axes it is a block-diagonal matrix.

    A `transposed` map is the transpose of the convolution that the other fields describe, so it
    has the same operator norm. `copies` of a map act side by side, as a linear layer does on
    each step of a sequence.
    """

    kernel: Tensor  # (groups, outputs of a group, inputs of a group, *taps), real or complex
    axes: tuple[Axis, ...] = ()
    transposed: bool = False
    copies: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of the dense matrix."""
        groups, outputs, inputs = self.kernel.shape[:3]
        rows = self.copies * groups * outputs * math.prod(axis.outputs for axis in self.axes)
        columns = self.copies * groups * inputs * math.prod(axis.size for axis in self.axes)
        return (columns, rows) if self.transposed else (rows, columns)

    @property
    def signal_shape(self) -> tuple[int, ...]:
        """An `Action`'s input: a batch of one, with each complex channel as two real ones."""
        channels = self.kernel.shape[0] * self.kernel.shape[2] * (1 + self.kernel.is_complex())
        return (1, channels, *(axis.size for axis in self.axes))

    def in_double(self) -> Self:
        """The same map in float64 on the CPU, outside autograd."""
        dtype = torch.complex128 if self.kernel.is_complex() else torch.float64
        return replace(self, kernel=self.kernel.detach().cpu().to(dtype).resolve_conj())
