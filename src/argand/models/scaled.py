"""A network that takes and gives values in the units of its user's data."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from argand.models.description import build, describe

LIMIT = 1e6  # deviations; input beyond it is clipped, so that float32 layers cannot overflow


class Scaled(nn.Module):
    """x ↦ output_scale · network(clip((x − center) / scale)) + output_center.

    Rows are first reshaped to `row_shape`, in which −1 stands for any length. `center` and
    `scale` have `scale_shape`, and broadcast against a row; a complex `center` is stored as its
    two parts. Both steps run in float64, so that values such as 1e30, or a small change on a
    large offset, survive. `network` is a module of `argand.models`, or its description.
    """

    center: Tensor
    scale: Tensor
    output_center: Tensor
    output_scale: Tensor

    def __init__(
        self,
        network: nn.Module | dict[str, Any],
        row_shape: Sequence[int],
        scale_shape: Sequence[int],
        outputs: int,
        complex_input: bool = False,
        limit: float = LIMIT,
    ) -> None:
        super().__init__()
        self.network = build(network) if isinstance(network, dict) else network
        self.row_shape, self.complex_input, self.limit = tuple(row_shape), complex_input, limit
        center_shape = (*scale_shape, 2) if complex_input else tuple(scale_shape)
        self.register_buffer("center", torch.zeros(center_shape, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(tuple(scale_shape), dtype=torch.float64))
        self.register_buffer("output_center", torch.zeros(outputs, dtype=torch.float64))
        self.register_buffer("output_scale", torch.ones(outputs, dtype=torch.float64))

    @property
    def config(self) -> dict[str, Any]:
        return {
            "network": describe(self.network),
            "row_shape": list(self.row_shape),
            "scale_shape": list(self.scale.shape),
            "outputs": len(self.output_scale),
            "complex_input": self.complex_input,
            "limit": self.limit,
        }

    def forward(self, x: Tensor) -> Tensor:
        center = torch.view_as_complex(self.center) if self.complex_input else self.center
        precision = next(self.network.parameters()).dtype
        inputs = standardize(
            x.reshape(len(x), *self.row_shape), center, self.scale, precision, self.limit
        )
        outputs: Tensor = self.network(inputs) * self.output_scale + self.output_center
        return outputs


def standardize(
    x: Tensor, center: Tensor, scale: Tensor, precision: torch.dtype, limit: float = LIMIT
) -> Tensor:
    """(x − center) / scale with each part clipped at `limit`, in this real `precision`."""
    x = x - center
    if not x.is_complex():
        return (x / scale).clamp(-limit, limit).to(precision)
    parts = torch.view_as_real(x) / scale[..., None]
    return torch.view_as_complex(parts.clamp(-limit, limit).to(precision))
