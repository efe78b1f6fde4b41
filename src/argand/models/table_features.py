"""Untrained features of a table, for a prior that owes nothing to the data."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from argand.models.phasors import phasors
from argand.models.scaled import standardize
from argand.nn.spectral import SpectralKernelMap, real_channels


class TableFeatures(nn.Module):
    """Standardised columns, each column's phasors, and CosNet's Φ at three random bandwidths.

    `center` and `scale` have one entry for each real column, or for each part of a complex one.
    NaN counts as the centre.
    """

    center: Tensor
    scale: Tensor

    def __init__(self, columns: int, complex_input: bool = False) -> None:
        super().__init__()
        self.config: dict[str, Any] = {"columns": columns, "complex_input": complex_input}
        self.complex_input = complex_input
        parts = columns * (1 + complex_input)
        self.register_buffer("center", torch.zeros(parts, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(parts, dtype=torch.float64))
        deviations = {"wide": 0.7, "middle": 1.5, "narrow": 3.0}
        self.scales = dict.fromkeys(["linear", "additive", *deviations], 1.0)
        self.kernel_maps = nn.ModuleDict(
            {
                name: SpectralKernelMap(parts, 256, deviation=spread / math.sqrt(parts), bias=True)
                for name, spread in deviations.items()
            }
        ).requires_grad_(False)

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        x = real_channels(x.to(torch.complex128) if self.complex_input else x, 1)
        z = standardize(x, self.center, self.scale, torch.float32).nan_to_num()
        z = 3 * (z / 3).asinh()  # one outlier must not swamp the other columns
        root = math.sqrt(z.shape[1])
        return {
            "linear": F.pad(z / root, (0, 1), value=0.5),
            "additive": phasors(z, (1, 2)).flatten(1) / (root * math.sqrt(2)),
            **{name: real_channels(phi(z), 1) for name, phi in self.kernel_maps.items()},
        }
