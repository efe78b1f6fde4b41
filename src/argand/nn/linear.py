"""The complex dense layer."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.types import Device

from argand.errors import InputError
from argand.nn.parameters import ComplexModule
from argand.nn.parts import from_interleaved, real_matrix, to_interleaved


class Affine(ComplexModule):
    """A layer with a complex `weight`, `(out, in, ...)`, and an optional complex `bias`."""

    weight_parts: Tensor
    bias_parts: Tensor | None

    def __init__(
        self, shape: tuple[int, ...], biases: int | None, device: Device, dtype: torch.dtype | None
    ) -> None:
        super().__init__()
        self.register_complex("weight", shape, device, dtype)
        self.register_complex("bias", None if biases is None else (biases,), device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """As torch does: each part is uniform on ±1/√fan_in."""
        bound = max(self.weight_parts.shape[1:-1].numel(), 1) ** -0.5
        for parts in (self.weight_parts, self.bias_parts):
            if parts is not None:
                torch.nn.init.uniform_(parts, -bound, bound)


class Linear(Affine):
    """z ↦ Wz + b, from real or complex `(*, in_features)` to complex `(*, out_features)`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__((out_features, in_features), out_features if bias else None, device, dtype)
        self.in_features, self.out_features = in_features, out_features

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() == 0 or input.shape[-1] != self.in_features:
            raise InputError(f"Linear expected (*, {self.in_features}), got {tuple(input.shape)}")
        return linear(input, self.weight_parts, self.bias_parts)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias_parts is not None}"


def linear(input: Tensor, weight_parts: Tensor, bias_parts: Tensor | None = None) -> Tensor:
    """Wz + b for real or complex z, with W as `(out, in, 2)` and b as `(out, 2)`."""
    bias = None if bias_parts is None else bias_parts.flatten()
    if input.is_complex():
        input, matrix = to_interleaved(input), real_matrix(weight_parts)
    else:
        matrix = weight_parts.transpose(1, 2).flatten(0, 1)
    return from_interleaved(functional.linear(input, matrix, bias))
