"""The complex dense layer."""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torch.types import Device

from argand.errors import InputError
from argand.nn.kernels.dispatch import accelerated, use_kernels
from argand.nn.parameters import ComplexModule
from argand.nn.parts import from_interleaved, real_matrix, to_interleaved

# Below these, torch's own product is faster.
_SHORTEST_SIDE = 32
_FEWEST_PRODUCTS = 1 << 25
_FEWEST_REAL_ROWS = 64  # that pay for transposing the weight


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
    input = to_floating(input)
    if torch.compiler.is_compiling() or is_autocast(input):
        if input.is_complex():
            return _on_parts(to_interleaved(input), real_matrix(weight_parts), bias_parts)
        return _on_parts(input, weight_parts.transpose(1, 2).flatten(0, 1), bias_parts)

    weight = torch.view_as_complex(weight_parts)
    bias = None if bias_parts is None else torch.view_as_complex(bias_parts)
    if not input.is_complex():
        if input.shape[:-1].numel() < _FEWEST_REAL_ROWS:
            return functional.linear(input + 0j, weight, bias)
        return _on_parts(input, to_interleaved(weight.T.contiguous()).T, bias_parts)
    if not _suits_onednn(input, weight_parts):
        return functional.linear(input, weight, bias)
    # As a real product, one factor doubles in size. Let that be the smaller one.
    if input.numel() >= weight.numel():
        return _on_parts(to_interleaved(input), _real_rows(weight).flatten(0, 1), bias_parts)
    output = torch.complex(*real_linear(_real_rows(input), weight_parts.flatten(1)).unbind(-2))
    return output if bias is None else output + bias


def to_floating(input: Tensor) -> Tensor:
    """Whole numbers, such as pixels, in the default dtype. Any other tensor stays as it is."""
    exact = not (input.is_complex() or input.is_floating_point())
    return input.to(torch.get_default_dtype()) if exact else input


def is_autocast(tensor: Tensor) -> bool:
    """Whether autocast lowers the precision of real products on this tensor's device."""
    return not tensor.is_meta and torch.is_autocast_enabled(tensor.device.type)


def _on_parts(input: Tensor, matrix: Tensor, bias_parts: Tensor | None) -> Tensor:
    """Apply a real matrix whose rows give the real and the imaginary part in turn."""
    bias = None if bias_parts is None else bias_parts.flatten()
    return from_interleaved(real_linear(input, matrix, bias))


def _real_rows(z: Tensor) -> Tensor:
    """`(..., n)` as two real rows `(..., 2, 2n)`, which map interleaved w to the parts of z·w."""
    return to_interleaved(torch.stack((z.conj(), 1j * z.conj()), -2))


def _suits_onednn(input: Tensor, weight: Tensor) -> bool:
    """On AMD's processors only oneDNN uses AVX-512, and so doubles the rate of torch's product."""
    rows = math.prod(input.shape[:-1])
    return (
        not torch.compiler.is_compiling()
        and rows * weight.numel() >= _FEWEST_PRODUCTS
        and min(rows, *weight.shape[:2]) >= _SHORTEST_SIDE
        and input.dtype.to_real() == weight.dtype == torch.float32
        and torch.backends.mkldnn.is_available()
        and bool(torch.backends.mkldnn.enabled)
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and not is_autocast(input)
        and use_kernels(input, weight)
    )


def real_linear(input: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, through oneDNN where that is faster."""
    if not _suits_onednn(input, matrix):
        return functional.linear(input, matrix, bias)

    def product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")
        return result

    def pullback(grad: Tensor, rows: Tensor, matrix: Tensor, *bias: Tensor) -> list[Tensor | None]:
        grad = grad.contiguous()  # oneDNN is slow on a broadcast gradient
        grad_rows = product(grad, matrix.T) if rows.requires_grad else None
        grad_matrix = None
        if matrix.requires_grad:  # in the layout that the matrix has
            grad_matrix = (
                product(grad.T, rows.T) if matrix.is_contiguous() else product(rows.T, grad.T).T
            )
        return [grad_rows, grad_matrix, *(grad.sum(0) for _ in bias)]

    (output,) = accelerated(
        lambda *factors: (functional.linear(*factors),),
        lambda *factors: ((product(*factors),), pullback),
        input.reshape(-1, input.shape[-1]).contiguous(),
        matrix if matrix.T.is_contiguous() else matrix.contiguous(),
        *([] if bias is None else [bias.contiguous()]),
    )
    return output.view(*input.shape[:-1], len(matrix))
