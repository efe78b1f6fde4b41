"""The centre and scale of training data."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from argand.estimators.validation import Array
from argand.models.scaled import LIMIT, Scaled, standardize

LEAST_SCALE = 2.0**-1022  # complex division takes a reciprocal, which overflows below this
_PIECE = 1 << 21  # values handled at once
_STRAY = 1e4  # times the median row's peak


def pieces(rows: Array, values: int = _PIECE) -> list[slice]:
    """Runs of rows that each hold about this many `values`."""
    step = max(1, values // math.prod(rows.shape[1:]))
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def as_tensor(rows: Array) -> Tensor:
    """A tensor on the same memory, or on a copy if that is read-only or strided."""
    return torch.from_numpy(np.require(rows, requirements=["C", "W"]))


def without_strays(rows: Array) -> Array:
    """Leave out rows that dwarf the usual one: a fill value of 1e30 would flatten all others."""
    peaks = np.concatenate(
        [np.fmax.reduce(np.abs(rows[piece]), tuple(range(1, rows.ndim))) for piece in pieces(rows)]
    )
    usual = np.sort(peaks[peaks > 0])
    strays = peaks / _STRAY > usual[len(usual) // 2] if len(usual) else peaks > 0
    return rows[~strays] if strays.any() else rows


@dataclass(frozen=True)
class Scaling:
    center: Array  # broadcasts against one row
    scale: Array  # positive, even where the values are constant
    limit: float = LIMIT  # in units of `scale`; values are clipped there

    @classmethod
    def of(cls, rows: Array, *, per_channel: bool = False, centered: bool = True) -> Self:
        """The mean and deviation of each column, or of each channel, with NaN left out."""
        axes = (0, *range(2, rows.ndim)) if per_channel else (0,)
        parts = [rows[piece] for piece in pieces(rows)]
        # Sums run in units of the largest value, so that squares of 1e200 or 1e-200 survive.
        peaks = [np.fmax.reduce(np.abs(part), axes, keepdims=True) for part in parts]
        unit = np.fmax.reduce(peaks).astype(np.float64)
        unit = np.where(unit > 0, 2.0 ** (np.frexp(unit)[1] - 1), 1.0).clip(min=LEAST_SCALE)
        count = np.maximum(sum((part == part).sum(axes, keepdims=True) for part in parts), 1)
        total = sum(np.nansum(part / unit, axes, keepdims=True) for part in parts)
        mean = total / count * centered
        squares = sum(np.nansum(abs(p / unit - mean) ** 2, axes, keepdims=True) for p in parts)
        deviation = np.sqrt(squares / count)
        scale = np.where(deviation > 1e-14, deviation, 1.0) * unit
        return cls((mean * unit)[0], scale[0].clip(min=LEAST_SCALE))

    def apply(self, rows: Array) -> Tensor:
        """Standardised rows in single precision, as `Scaled` hands them to its network."""
        center, scale = as_tensor(self.center), as_tensor(self.scale)
        dtype = torch.complex64 if np.iscomplexobj(rows) else torch.float32
        result = torch.empty(rows.shape, dtype=dtype)
        for piece in pieces(rows):
            result[piece] = standardize(
                as_tensor(rows[piece]), center, scale, torch.float32, self.limit
            )
        return result

    def wrap(self, network: nn.Module, row_shape: tuple[int, ...], outputs: int) -> Scaled:
        """`network` behind this scaling."""
        center = as_tensor(self.center)
        module = Scaled(
            network, row_shape, self.scale.shape, outputs, center.is_complex(), self.limit
        )
        module.center.copy_(torch.view_as_real(center) if center.is_complex() else center)
        module.scale.copy_(as_tensor(self.scale))
        return module
