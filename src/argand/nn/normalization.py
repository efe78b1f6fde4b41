"""Normalisation layers, with the arguments of their namesakes in `torch.nn`.

Batch, group and layer norm whiten: the two parts come out uncorrelated, each of variance 1.
Their `weight` is a real 2×2 matrix for each feature, which starts at I/√2 so that E|z|² = 1.
"""

import math
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.types import Device

from argand.errors import InputError
from argand.nn.parameters import ComplexModule, real_dtype
from argand.nn.parts import from_parts, to_complex, to_parts
from argand.nn.whitening import Moments, whiten


class _Whitening(ComplexModule):
    weight: Tensor | None

    def __init__(
        self,
        shape: tuple[int, ...],
        eps: float,
        affine: bool,
        bias: bool,
        device: Device,
        dtype: torch.dtype | None,
    ) -> None:
        super().__init__()
        self.eps = eps
        weight = torch.empty(*shape, 2, 2, device=device, dtype=real_dtype(dtype))
        self.register_parameter("weight", Parameter(weight) if affine else None)
        self.register_complex("bias", shape if affine and bias else None, device, dtype)

    @torch.no_grad()
    def reset_parameters(self) -> None:
        if self.weight is not None:
            self.weight.copy_(torch.eye(2, dtype=self.weight.dtype) / math.sqrt(2))
        if self.bias_parts is not None:
            self.bias_parts.zero_()

    def _whiten(
        self, input: Tensor, groups: int | None = None, moments: Moments | None = None
    ) -> tuple[Tensor, ...]:
        z, weight, bias = to_complex(input), self.weight, self.bias_parts
        if weight is None:
            weight = torch.eye(2, device=z.device).expand(z.shape[1], 2, 2)
        if bias is None:
            bias = weight.new_zeros(z.shape[1], 2)
        if weight.dim() > 3:
            weight, bias = weight.flatten(0, -3), bias.flatten(0, -2)
        return whiten(z, weight, bias, self.eps, groups, moments)


class _BatchNorm(_Whitening):
    _ranks: ClassVar[tuple[int, ...]]
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: torch.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__((num_features,), eps, affine, bias, device, dtype)
        self.num_features, self.momentum = num_features, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        shape = (num_features,) if track_running_stats else None
        self.register_complex("running_mean", shape, device, dtype, buffer=True)
        covariance = torch.empty(num_features, 2, 2, device=device, dtype=real_dtype(dtype))
        batches = torch.tensor(0, device=device)
        self.register_buffer("running_var", covariance if track_running_stats else None)
        self.register_buffer("num_batches_tracked", batches if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.running_var is not None and self.num_batches_tracked is not None:
            self.running_mean_parts.zero_()
            self.running_var.copy_(torch.eye(2))
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.reset_running_stats()

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() not in self._ranks or input.shape[1] != self.num_features:
            raise InputError(
                f"{type(self).__name__} expected {' or '.join(map(str, self._ranks))} axes and "
                f"{self.num_features} channels, got shape {tuple(input.shape)}"
            )
        if not self.training and self.running_var is not None:
            return self._whiten(input, moments=(self.running_mean_parts, self.running_var))[0]
        count = input.numel() // self.num_features
        if count == 1:
            raise InputError(
                "Expected more than 1 value per channel when training, "
                f"got input size {input.shape}"
            )
        result, mean, covariance = self._whiten(input)
        if self.training and self.track_running_stats and count > 0:
            self._track(mean, covariance * (count / (count - 1)))
        return result

    def _track(self, mean: Tensor, covariance: Tensor) -> None:
        batches, running = self.num_batches_tracked, self.running_var
        if batches is not None and running is not None:
            batches.add_(1)
            share = 1 / batches.to(running.dtype) if self.momentum is None else self.momentum
            self.running_mean_parts.lerp_(mean.to(running.dtype), share)
            running.lerp_(covariance.to(running.dtype), share)

    def extra_repr(self) -> str:
        names = "eps", "momentum", "affine", "track_running_stats"
        return ", ".join([str(self.num_features), *(f"{n}={getattr(self, n)}" for n in names)])


class BatchNorm1d(_BatchNorm):
    """Whitens each channel of `(N, C)` or `(N, C, L)`. `running_var` is `(C, 2, 2)`."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Whitens each channel of `(N, C, H, W)`. `running_var` is `(C, 2, 2)`."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Whitens each channel of `(N, C, D, H, W)`. `running_var` is `(C, 2, 2)`."""

    _ranks = (5,)


class GroupNorm(_Whitening):
    """Whitens each group of channels in each sample of `(N, C, ...)`."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Device = None,
        dtype: torch.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        if num_groups < 1 or num_channels % num_groups:
            raise InputError(
                f"num_channels ({num_channels}) must be divisible by num_groups ({num_groups})"
            )
        super().__init__((num_channels,), eps, affine, bias, device, dtype)
        self.num_groups, self.num_channels, self.affine = num_groups, num_channels, affine
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        if input.shape[1:2] != (self.num_channels,):
            raise InputError(
                f"GroupNorm expected (N, {self.num_channels}, ...), got {tuple(input.shape)}"
            )
        return self._whiten(input, self.num_groups)[0]

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, eps={self.eps}, affine={self.affine}"


class LayerNorm(_Whitening):
    """Whitens each sample over its last axes, `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        shape = _as_shape(normalized_shape)
        super().__init__(shape, eps, elementwise_affine, bias, device, dtype)
        self.normalized_shape, self.elementwise_affine = shape, elementwise_affine
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        rows = _as_rows(input, self.normalized_shape)
        return self._whiten(rows, groups=1)[0].view(input.shape)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, eps={self.eps}"


class RMSNorm(ComplexModule):
    """weight·z/√(mean |z|² + ε) over the last axes, with a complex `weight` that starts at 1."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = _as_shape(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        shape = self.normalized_shape if elementwise_affine else None
        self.register_complex("weight", shape, device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if self.weight is not None:
            torch.nn.init.ones_(self.weight)

    def forward(self, input: Tensor) -> Tensor:
        parts = to_parts(_as_rows(input, self.normalized_shape))
        eps = torch.finfo(parts.dtype).eps if self.eps is None else self.eps
        power = (parts * parts).sum((1, 2), keepdim=True) / parts.shape[1]
        result = from_parts(parts * (power + eps).rsqrt()).view(input.shape)
        return result if self.weight_parts is None else result * self.weight

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, eps={self.eps}"


def _as_shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(shape) if isinstance(shape, Sequence) else (shape,)


def _as_rows(z: Tensor, shape: tuple[int, ...]) -> Tensor:
    if z.shape[-len(shape) :] != shape:
        raise InputError(f"Expected input whose shape ends in {shape}, got {tuple(z.shape)}")
    return z.reshape(-1, math.prod(shape))
