"""Pooling. Each class takes the arguments of its namesake in `torch.nn`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from argand.errors import InputError
from argand.nn.kernels.dispatch import accelerated, use_kernels
from argand.nn.parts import channelwise, from_parts, is_channels_last, to_complex, to_parts
from argand.nn.windows import Size, Windows, per_axis

_REAL_MAX_POOL: dict[int, Callable[..., Any]] = {
    1: functional.max_pool1d,
    2: functional.max_pool2d,
    3: functional.max_pool3d,
}

# The kernel keeps a table of every tap of every window, with 32-bit offsets into a sample.
_MAX_TAPS = 1 << 22
_MAX_SAMPLE = 1 << 30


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


class _MaxPool(_Pool):
    _split: ClassVar[bool] = False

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

    def forward(self, input: Tensor, *, rectify: bool = False) -> Any:
        """Pool `input`, or with `rectify` its CReLU, which then costs no pass of its own."""
        z = self._batched(input)
        sizes = self.kernel_size, self.stride, self.padding, self.dilation
        kernel_size, stride, padding, dilation = (per_axis(size, self.dimensions) for size in sizes)
        windows = Windows(kernel_size, stride, padding, dilation, self.ceil_mode)
        definition = _largest_parts if self._split else _largest_modulus
        if not self.return_indices and use_kernels(z) and _fits_kernel(z, windows):
            from argand.nn.kernels.pooling import max_pool

            outputs = accelerated(
                partial(definition, windows=windows, rectify=rectify),
                partial(max_pool, windows=windows, split=self._split, rectify=rectify),
                z,
            )
        else:
            outputs = definition(z, windows, rectify)
        if input.dim() < z.dim():
            outputs = tuple(output.squeeze(0) for output in outputs)
        return outputs if self.return_indices else outputs[0]

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation", "ceil_mode"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class _Average(_Pool):
    def forward(self, input: Tensor) -> Tensor:
        result = channelwise(super().forward, self._batched(input))
        return result.squeeze(0) if input.dim() < result.dim() else result


class MaxPool1d(_MaxPool):
    """Each window's entry of largest modulus, on `(N, C, L)`. It is not continuous."""

    dimensions = 1


class MaxPool2d(_MaxPool):
    """Each window's entry of largest modulus, on `(N, C, H, W)`. It is not continuous."""

    dimensions = 2


class MaxPool3d(_MaxPool):
    """Each window's entry of largest modulus, on `(N, C, D, H, W)`. It is not continuous."""

    dimensions = 3


class SplitMaxPool1d(_MaxPool):
    """The largest real and imaginary parts of each window, on `(N, C, L)`."""

    dimensions = 1
    _split = True


class SplitMaxPool2d(_MaxPool):
    """The largest real and imaginary parts of each window, on `(N, C, H, W)`."""

    dimensions = 2
    _split = True


class SplitMaxPool3d(_MaxPool):
    """The largest real and imaginary parts of each window, on `(N, C, D, H, W)`."""

    dimensions = 3
    _split = True


class AvgPool1d(_Average, torch.nn.AvgPool1d):
    """The mean of each window, on `(N, C, L)`."""

    dimensions = 1


class AvgPool2d(_Average, torch.nn.AvgPool2d):
    """The mean of each window, on `(N, C, H, W)`."""

    dimensions = 2


class AvgPool3d(_Average, torch.nn.AvgPool3d):
    """The mean of each window, on `(N, C, D, H, W)`."""

    dimensions = 3


class AdaptiveAvgPool1d(_Average, torch.nn.AdaptiveAvgPool1d):
    """Means over windows that give a chosen output size, on `(N, C, L)`."""

    dimensions = 1


class AdaptiveAvgPool2d(_Average, torch.nn.AdaptiveAvgPool2d):
    """Means over windows that give a chosen output size, on `(N, C, H, W)`."""

    dimensions = 2


class AdaptiveAvgPool3d(_Average, torch.nn.AdaptiveAvgPool3d):
    """Means over windows that give a chosen output size, on `(N, C, D, H, W)`."""

    dimensions = 3


def _fits_kernel(z: Tensor, windows: Windows) -> bool:
    taps = math.prod(z.shape[2:]) * math.prod(windows.kernel_size)
    return taps <= _MAX_TAPS * math.prod(windows.stride) and z.numel() <= _MAX_SAMPLE * len(z)


def _largest_modulus(z: Tensor, windows: Windows, rectify: bool) -> tuple[Tensor, Tensor]:
    last = is_channels_last(z)
    parts = to_parts(z.movedim(1, -1)).movedim(-2, 1) if last else to_parts(z)
    parts = parts.relu() if rectify else parts
    modulus = torch.view_as_complex(parts.detach()).abs()
    _, indices = _REAL_MAX_POOL[z.dim() - 2](modulus, *windows, return_indices=True)
    chosen = parts.flatten(2, -2).gather(2, indices.flatten(2)[..., None].expand(-1, -1, -1, 2))
    chosen = chosen.view(*indices.shape, 2)
    return from_parts(chosen.movedim(1, -2)).movedim(-1, 1) if last else from_parts(chosen), indices


def _largest_parts(z: Tensor, windows: Windows, rectify: bool) -> tuple[Tensor, Tensor]:
    indices = []

    def pool(x: Tensor) -> Tensor:
        values: Tensor
        values, where = _REAL_MAX_POOL[z.dim() - 2](x, *windows, return_indices=True)
        indices.append(where.reshape(*z.shape[:2], 2, *where.shape[2:]).movedim(2, -1))
        return values.relu() if rectify else values

    return channelwise(pool, z), indices[0]
