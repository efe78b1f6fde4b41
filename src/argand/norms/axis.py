"""The geometry of a convolution along one axis."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Axis:
    """Output o reads, with tap t, the padded input at o·stride + t·dilation − before."""

    size: int
    outputs: int
    taps: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    mode: str = "zeros"

    @property
    def span(self) -> int:
        """How many positions one output's taps stretch over."""
        return self.dilation * (self.taps - 1) + 1

    @property
    def after(self) -> int:
        """The padding read past the end. It is negative where the last inputs go unread."""
        return (self.outputs - 1) * self.stride + self.span - self.size - self.before

    @property
    def padding(self) -> int:
        return max(self.before, self.after, 0)

    @property
    def pads_zeros(self) -> bool:
        return self.mode == "zeros" or self.padding == 0

    @property
    def is_symmetric(self) -> bool:
        """Whether `before` zeros at both ends give these outputs, as torch's own padding does."""
        return self.pads_zeros and self.before >= 0 and 0 <= self.before - self.after < self.stride

    @property
    def is_periodic(self) -> bool:
        """Whether the outputs are one whole period of a circular convolution."""
        wraps = self.mode == "circular" or self.padding == 0
        return wraps and self.outputs * self.stride == self.size

    @property
    def phases(self) -> int:
        """The stride in units of the taps' spacing: taps this far apart read the same inputs."""
        return self.stride // math.gcd(self.stride, self.dilation)

    @property
    def lattices(self) -> int:
        """How many interleaved sets of outputs there are that share no inputs, borders aside."""
        return self.dilation // math.gcd(self.stride, self.dilation)

    @property
    def reach(self) -> int:
        """How many neighbours on one side, in its own lattice, an output shares inputs with."""
        return (self.taps - 1) // self.phases

    def padded(self) -> NDArray[np.intp]:
        """The input that each position of the padded signal copies, or −1 for a zero."""
        positions = np.arange(self.size)
        widths = (max(self.before, 0), max(self.after, 0))
        if self.mode == "zeros":
            positions = np.pad(positions, widths, constant_values=-1)
        elif self.mode == "reflect":
            positions = np.pad(positions, widths, "reflect")
        else:
            positions = np.pad(positions, widths, "wrap" if self.mode == "circular" else "edge")
        return positions[max(-self.before, 0) :][: self.before + self.size + self.after]

    def sources(self) -> NDArray[np.intp]:
        """The `(outputs, taps)` table of the inputs that are read, with −1 for a zero."""
        starts = self.stride * np.arange(self.outputs)
        return np.take(self.padded(), starts[:, None] + self.dilation * np.arange(self.taps))

    def undilated(self) -> list["Axis"]:
        """The distinct convolutions that a dilated one interleaves. Other padding joins them."""
        if not self.pads_zeros:
            return [self]
        parts = []
        for lattice in range(min(self.lattices, self.outputs)):
            start, offset = divmod(lattice * self.stride - self.before, self.dilation)
            size = len(range(offset, self.size, self.dilation))
            outputs = len(range(lattice, self.outputs, self.lattices))
            parts.append(Axis(size, outputs, self.taps, self.phases, before=-start))
        return [part for part in dict.fromkeys(parts) if part.size and part.sources().max() >= 0]
