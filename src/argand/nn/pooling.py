"""Pooling. Each class takes the arguments of its namesake in `torch.nn`."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from argand.nn.activations import crelu
from argand.nn.kernels.dispatch import accelerated, load
from argand.nn.parts import channelwise, from_parts, is_channels_last, to_complex, to_parts
from argand.nn.windows import Size, axes_of, check_axes, fits_table, resample, window_taps

_REAL_MAX_POOL: dict[int, Callable[..., Any]] = {
    1: functional.max_pool1d,
    2: functional.max_pool2d,
    3: functional.max_pool3d,
}


class _Pool(torch.nn.Module):
    dimensions: ClassVar[int]

    def _batched(self, input: Tensor) -> Tensor:
        check_axes(self, input, self.dimensions)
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
        windows = self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode
        axes, split = axes_of(z, *windows), self._split
        definition = _largest_parts if split else _largest_modulus
        if self.return_indices or not fits_table(z, window_taps(axes)):
            outputs: tuple[Tensor, ...] = definition(z, windows, rectify)
        else:
            outputs = accelerated(
                lambda z: definition(z, windows, rectify),
                lambda z: load("pooling").max_pool(z, axes, split, rectify),
                z,
            )
        if input.dim() < z.dim():
            outputs = tuple(output.squeeze(0) for output in outputs)
        return outputs if self.return_indices else outputs[0]

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation", "ceil_mode"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class _AvgPool(_Pool):
    kernel_size: Any
    stride: Any
    padding: Any
    ceil_mode: bool
    count_include_pad: bool

    def forward(self, input: Tensor) -> Tensor:
        z = self._batched(input)
        if getattr(self, "divisor_override", None) is None:
            windows = self.kernel_size, self.stride, self.padding, 1, self.ceil_mode
            axes = axes_of(z, *windows, self.count_include_pad)
            result = resample(super().forward, z, "window", axes, window_taps(axes))
        else:
            result = channelwise(super().forward, z)
        return result.squeeze(0) if input.dim() < z.dim() else result


class _AdaptiveAvgPool(_Pool):
    output_size: Any

    def forward(self, input: Tensor) -> Tensor:
        z = self._batched(input)
        axes, trailing = axes_of(z, self.output_size), tuple(range(2, z.dim()))
        if any(count != 1 for _, count in axes):
            taps = math.prod([0 if n == 0 else size + 2 * (n or 0) for size, n in axes])
            result = resample(super().forward, z, "adaptive", axes, taps)
        elif torch.compiler.is_compiling():
            result = from_parts(to_parts(z).mean(trailing, keepdim=True))
        else:  # unlike that of `mean`, this gradient is a broadcast that takes no pass
            result = z.sum(trailing, keepdim=True) / math.prod(z.shape[2:])
        return result.squeeze(0) if input.dim() < z.dim() else result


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


class AvgPool1d(_AvgPool, torch.nn.AvgPool1d):
    """The mean of each window, on `(N, C, L)`."""

    dimensions = 1


class AvgPool2d(_AvgPool, torch.nn.AvgPool2d):
    """The mean of each window, on `(N, C, H, W)`."""

    dimensions = 2


class AvgPool3d(_AvgPool, torch.nn.AvgPool3d):
    """The mean of each window, on `(N, C, D, H, W)`."""

    dimensions = 3


class AdaptiveAvgPool1d(_AdaptiveAvgPool, torch.nn.AdaptiveAvgPool1d):
    """Means over windows that give a chosen output size, on `(N, C, L)`."""

    dimensions = 1


class AdaptiveAvgPool2d(_AdaptiveAvgPool, torch.nn.AdaptiveAvgPool2d):
    """Means over windows that give a chosen output size, on `(N, C, H, W)`."""

    dimensions = 2


class AdaptiveAvgPool3d(_AdaptiveAvgPool, torch.nn.AdaptiveAvgPool3d):
    """Means over windows that give a chosen output size, on `(N, C, D, H, W)`."""

    dimensions = 3


def _largest_modulus(z: Tensor, windows: tuple[Any, ...], rectify: bool) -> tuple[Tensor, Tensor]:
    z = crelu(z) if rectify else z
    _, indices = _REAL_MAX_POOL[z.dim() - 2](z.abs().detach(), *windows, return_indices=True)
    where = indices.flatten(2)
    if torch.compiler.is_compiling():
        parts = to_parts(z).flatten(2, -2)
        chosen = from_parts(parts.gather(2, where[..., None].expand(-1, -1, -1, 2)))
    elif is_channels_last(z):
        chosen = z.flatten(2).mT.gather(1, where.mT).mT
    else:
        chosen = z.flatten(2).gather(2, where)
    return chosen.view(indices.shape), indices


def _largest_parts(z: Tensor, windows: tuple[Any, ...], rectify: bool) -> tuple[Tensor, Tensor]:
    parts = to_parts(crelu(z) if rectify else z)
    pool = _REAL_MAX_POOL[z.dim() - 2]
    pooled = (pool(part, *windows, return_indices=True) for part in parts.unbind(-1))
    values, indices = zip(*pooled, strict=True)
    return torch.complex(*values), torch.stack(indices, dim=-1)
