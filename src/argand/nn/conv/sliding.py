"""What every layer that slides complex filters over its input shares, whatever its weights."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from argand.errors import InputError
from argand.nn.conv.choice import convolve
from argand.nn.conv.geometry import Geometry
from argand.nn.linear import to_floating
from argand.nn.parts import from_parts, to_parts
from argand.nn.windows import Size

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class Sliding(torch.nn.Module):
    """A convolution with torch's attributes. A subclass has `weight_parts` and `bias_parts`."""

    dimensions: ClassVar[int]
    transposed: ClassVar[bool] = False

    def _configure(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size,
        padding: Size | str,
        dilation: Size,
        groups: int = 1,
        padding_mode: str = "zeros",
    ) -> tuple[int, ...]:
        """Check and keep the arguments, and give the shape of the weight."""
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

        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride = kernel_size, stride
        self.padding, self.padding_mode = padding, padding_mode
        self.dilation = self._per_axis("dilation", dilation, least=1)
        self.output_padding = (0,) * self.dimensions
        if self.transposed:
            return (in_channels, out_channels // groups, *kernel_size)
        return (out_channels, in_channels // groups, *kernel_size)

    def forward(self, input: Tensor) -> Tensor:
        return self._convolve(input, self.output_padding)

    def prepare(self, input: Tensor) -> tuple[Tensor, Geometry]:
        """The input as a batch, with any padding that the geometry cannot express."""
        batch = self._batched(to_floating(input))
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
        layer: Any = self
        output = convolve(batch, layer.weight_parts, layer.bias_parts, geometry)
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


def _pad(batch: Tensor, margins: list[tuple[int, int]], mode: str) -> Tensor:
    widths = [width for margin in reversed(margins) for width in margin]
    mode = "constant" if mode == "zeros" else mode
    if not (batch.is_complex() and torch.compiler.is_compiling()):
        return functional.pad(batch, widths, mode)
    parts = [functional.pad(part, widths, mode) for part in to_parts(batch).unbind(-1)]
    return from_parts(torch.stack(parts, -1))
