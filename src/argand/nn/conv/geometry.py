"""How a filter moves over its input."""

from collections.abc import Sequence
from typing import NamedTuple


class Geometry(NamedTuple):
    """The arguments of `torch.convolution`, in its order. Padding is by zeros."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    transposed: bool
    output_padding: tuple[int, ...]
    groups: int

    def spans(self, kernel_size: Sequence[int]) -> tuple[int, ...]:
        """How far the dilated filter reaches along each axis."""
        return tuple(d * (k - 1) + 1 for d, k in zip(self.dilation, kernel_size, strict=True))

    def output_size(self, size: Sequence[int], kernel_size: Sequence[int]) -> tuple[int, ...]:
        axes = zip(
            size,
            self.spans(kernel_size),
            self.stride,
            self.padding,
            self.output_padding,
            strict=True,
        )
        if self.transposed:
            return tuple((n - 1) * s - 2 * p + span + extra for n, span, s, p, extra in axes)
        return tuple((n + 2 * p - span) // s + 1 for n, span, s, p, _ in axes)

    def with_leading_axis(self) -> "Geometry":
        """The same convolution, with an axis of length 1 before the others."""
        return self._replace(
            stride=(1, *self.stride),
            padding=(0, *self.padding),
            dilation=(1, *self.dilation),
            output_padding=(0, *self.output_padding),
        )
