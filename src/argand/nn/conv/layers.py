"""Convolution layers with the arguments of their namesakes in `torch.nn`.

Each takes real or complex input, with or without a batch axis, and returns a complex tensor.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional
from torch.types import Device

from argand.errors import InputError
from argand.nn.conv.choice import convolve
from argand.nn.conv.geometry import Geometry
from argand.nn.linear import Affine
from argand.nn.parts import from_parts, to_parts

Size = int | Sequence[int]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class Conv(Affine):
    """What every convolution shares, in any number of dimensions, transposed or not."""

    dimensions: ClassVar[int]
    transposed: ClassVar[bool] = False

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
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise InputError(
                f"groups must be a positive divisor of in_channels ({in_channels}) and "
                f"out_channels ({out_channels}), not {groups}"
            )
        modes = _PADDING_MODES[:1] if self.transposed else _PADDING_MODES
        if padding_mode not in modes:
            raise InputError(f"padding_mode must be one of {modes}, not {padding_mode!r}")
        kernel_size = self._per_axis("kernel_size", kernel_size, least=1)
        stride = self._per_axis("stride", stride, least=1)
        if not isinstance(padding, str):
            padding = self._per_axis("padding", padding, least=0)
        elif self.transposed or padding not in ("same", "valid"):
            raise InputError(f"{type(self).__name__} does not take padding={padding!r}")
        elif padding == "same" and max(stride) > 1:
            raise InputError(f"padding='same' needs a stride of 1, not {stride}")

        rows, columns = (in_channels, out_channels)[:: 1 if self.transposed else -1]
        shape = (rows, columns // groups, *kernel_size)
        super().__init__(shape, out_channels if bias else None, device, dtype)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride = kernel_size, stride
        self.padding, self.padding_mode = padding, padding_mode
        self.dilation = self._per_axis("dilation", dilation, least=1)
        self.output_padding = (0,) * self.dimensions

    def forward(self, input: Tensor) -> Tensor:
        return self._convolve(input, self.output_padding)

    def prepare(self, input: Tensor) -> tuple[Tensor, Geometry]:
        """The input as a batch, with any padding that the geometry cannot express."""
        batch = self._batched(input)
        margins = self._margins()
        padding = tuple(before for before, _ in margins)
        if self.padding_mode != "zeros" or any(before != after for before, after in margins):
            batch, padding = _pad(batch, margins, self.padding_mode), (0,) * self.dimensions
        return batch, Geometry(
            self.stride, padding, self.dilation, self.transposed, self.output_padding, self.groups
        )

    def extra_repr(self) -> str:
        ones, zeros = (1,) * self.dimensions, (0,) * self.dimensions
        defaults = {
            "kernel_size": None,
            "stride": None,
            "padding": zeros,
            "dilation": ones,
            "output_padding": zeros,
            "groups": 1,
            "padding_mode": "zeros",
        }
        words = [str(self.in_channels), str(self.out_channels)]
        words += [f"{k}={getattr(self, k)}" for k in defaults if getattr(self, k) != defaults[k]]
        return ", ".join(words + ["bias=False"] * (self.bias_parts is None))

    def _convolve(self, input: Tensor, output_padding: tuple[int, ...]) -> Tensor:
        batch, geometry = self.prepare(input)
        geometry = geometry._replace(output_padding=output_padding)
        output = convolve(batch, self.weight_parts, self.bias_parts, geometry)
        return output if input.dim() == batch.dim() else output.view(output.shape[1:])

    def _batched(self, input: Tensor) -> Tensor:
        axes = self.dimensions + 1
        if input.dim() not in (axes, axes + 1) or input.shape[-axes] != self.in_channels:
            shape = ", ".join([str(self.in_channels), *"DHW"[-self.dimensions :]])
            raise InputError(
                f"{type(self).__name__} expected (N, {shape}) or ({shape}), "
                f"got {tuple(input.shape)}"
            )
        return input if input.dim() > axes else input.view(1, *input.shape)

    def _margins(self) -> list[tuple[int, int]]:
        if not isinstance(self.padding, str):
            return [(margin, margin) for margin in self.padding]
        if self.padding == "valid":
            return [(0, 0)] * self.dimensions
        totals = [d * (k - 1) for d, k in zip(self.dilation, self.kernel_size, strict=True)]
        return [(total // 2, total - total // 2) for total in totals]

    def _per_axis(self, name: str, size: Size, least: int) -> tuple[int, ...]:
        sizes = tuple(size) if isinstance(size, Iterable) else (size,)
        if len(sizes) not in (1, self.dimensions) or min(sizes) < least:
            raise InputError(
                f"{type(self).__name__}'s {name} must be one integer of at least {least}, "
                f"or one for each axis; got {size!r}"
            )
        return sizes * (self.dimensions // len(sizes))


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


def _pad(batch: Tensor, margins: list[tuple[int, int]], mode: str) -> Tensor:
    widths = [width for margin in reversed(margins) for width in margin]
    mode = "constant" if mode == "zeros" else mode
    if not (batch.is_complex() and torch.compiler.is_compiling()):
        return functional.pad(batch, widths, mode)
    parts = [functional.pad(part, widths, mode) for part in to_parts(batch).unbind(-1)]
    return from_parts(torch.stack(parts, -1))
