"""Convolution layers with the arguments of their namesakes in `torch.nn`.

Each takes real or complex input, with or without a batch axis, and returns a complex tensor.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.types import Device

from argand.errors import InputError
from argand.nn.conv.sliding import Sliding
from argand.nn.linear import Affine
from argand.nn.windows import Size


class Conv(Affine, Sliding):
    """A convolution with free complex weights, in any number of dimensions, transposed or not."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation
        shape = self._configure(in_channels, out_channels, *window, groups, padding_mode)
        super().__init__(shape, out_channels if bias else None, device, dtype)


class _ConvTranspose(Conv):
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        output_padding: Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Size = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation
        super().__init__(
            in_channels, out_channels, *window, groups, bias, padding_mode, device, dtype
        )
        self.output_padding = self._per_axis("output_padding", output_padding, least=0)
        axes = zip(self.output_padding, self.stride, self.dilation, strict=True)
        if any(extra >= max(steps) for extra, *steps in axes):
            raise InputError(
                f"output_padding must be below the stride or the dilation, not {output_padding}"
            )

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        if output_size is None:
            return super().forward(input)
        batch, geometry = self.prepare(input)
        geometry = geometry._replace(output_padding=(0,) * self.dimensions)
        least = geometry.output_size(batch.shape[2:], self.kernel_size)
        most = tuple(n + s - 1 for n, s in zip(least, self.stride, strict=True))
        wanted = output_size[-self.dimensions :]
        if len(output_size) not in (self.dimensions, input.dim()) or not all(
            low <= n <= high for low, n, high in zip(least, wanted, most, strict=True)
        ):
            raise InputError(f"output_size must lie from {least} to {most}, not {output_size}")
        return self._convolve(input, tuple(n - low for n, low in zip(wanted, least, strict=True)))


class Conv1d(Conv):
    """`(N, in_channels, L)` to `(N, out_channels, L′)`."""

    dimensions = 1


class Conv2d(Conv):
    """`(N, in_channels, H, W)` to `(N, out_channels, H′, W′)`."""

    dimensions = 2


class Conv3d(Conv):
    """`(N, in_channels, D, H, W)` to `(N, out_channels, D′, H′, W′)`."""

    dimensions = 3


class ConvTranspose1d(_ConvTranspose):
    """The transpose of `Conv1d`. As in torch, the weights are not conjugated."""

    dimensions = 1


class ConvTranspose2d(_ConvTranspose):
    """The transpose of `Conv2d`. As in torch, the weights are not conjugated."""

    dimensions = 2


class ConvTranspose3d(_ConvTranspose):
    """The transpose of `Conv3d`. As in torch, the weights are not conjugated."""

    dimensions = 3
