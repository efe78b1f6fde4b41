"""Pooling. Each class takes the arguments of its namesake in `torch.nn`."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from argand.errors import InputError
from argand.nn.parts import channelwise, from_parts, to_complex, to_parts

Size = int | tuple[int, ...]

_MAX_POOL: dict[int, Callable[..., Any]] = {
    1: functional.max_pool1d,
    2: functional.max_pool2d,
    3: functional.max_pool3d,
}


class _Pool(torch.nn.Module):
    dimensions: ClassVar[int]

    def _batched(self, input: Tensor) -> Tensor:
        if input.dim() - self.dimensions not in (1, 2):
            raise InputError(
                f"{type(self).__name__} expected {self.dimensions + 1} or {self.dimensions + 2} "
                f"axes, got shape {tuple(input.shape)}"
            )
        z = to_complex(input)
        return z if z.dim() == self.dimensions + 2 else z.view(1, *z.shape)


class _WindowPool(_Pool):
    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        dilation: Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def _real(self, x: Tensor, indices: bool = False) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode
        return _MAX_POOL[self.dimensions](x, *window, return_indices=indices)


class _MaxPool(_WindowPool):
    def forward(self, input: Tensor, *, rectify: bool = False) -> Any:
        z = self._batched(input)
        parts = to_parts(z).relu() if rectify else to_parts(z)
        _, indices = self._real(from_parts(parts.detach()).abs(), True)
        chosen = parts.flatten(2, -2).gather(2, indices.flatten(2)[..., None].expand(-1, -1, -1, 2))
        result = from_parts(chosen.view(*indices.shape, 2))
        if input.dim() < z.dim():
            result, indices = result.squeeze(0), indices.squeeze(0)
        return (result, indices) if self.return_indices else result


class _SplitMaxPool(_WindowPool):
    def forward(self, input: Tensor, *, rectify: bool = False) -> Any:
        result = channelwise(self._real, self._batched(input))
        result = from_parts(to_parts(result).relu()) if rectify else result
        return result.squeeze(0) if input.dim() < result.dim() else result


class _Average(_Pool):
    def forward(self, input: Tensor) -> Tensor:
        result = channelwise(super().forward, self._batched(input))
        return result.squeeze(0) if input.dim() < result.dim() else result


class MaxPool1d(_MaxPool):
    dimensions = 1


class SplitMaxPool1d(_SplitMaxPool):
    dimensions = 1


class AvgPool1d(_Average, torch.nn.AvgPool1d):
    dimensions = 1


class AdaptiveAvgPool1d(_Average, torch.nn.AdaptiveAvgPool1d):
    dimensions = 1


class MaxPool2d(_MaxPool):
    dimensions = 2


class SplitMaxPool2d(_SplitMaxPool):
    dimensions = 2


class AvgPool2d(_Average, torch.nn.AvgPool2d):
    dimensions = 2


class AdaptiveAvgPool2d(_Average, torch.nn.AdaptiveAvgPool2d):
    dimensions = 2


class MaxPool3d(_MaxPool):
    dimensions = 3


class SplitMaxPool3d(_SplitMaxPool):
    dimensions = 3


class AvgPool3d(_Average, torch.nn.AvgPool3d):
    dimensions = 3


class AdaptiveAvgPool3d(_Average, torch.nn.AdaptiveAvgPool3d):
    dimensions = 3
