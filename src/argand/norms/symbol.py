"""Upper bounds from a convolution's frequency response, one small matrix for each frequency.

On a periodic signal a convolution is block diagonal in the Fourier basis. Zero padding is a
corner of a longer periodic convolution, and so is no larger. A stride turns the taps of each
phase into further input channels. Dilation only interleaves copies of the undilated map.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from argand.norms.axis import Axis
from argand.norms.linear import LinearMap

# A float64 factorisation of band b proves its level to within about 2b²·2⁻⁵³, and eigenvalues
# are as good. This margin covers b up to 10⁵, and so every matrix that fits in memory.
ROUNDING = 1e-6
_CHUNK_ENTRIES = 2**19


class Symbol:
    """The response K(φ) = Σₜ Kₜ·e^{i⟨φ,t⟩} of a convolution on an unbounded input."""

    def __init__(self, operator: LinearMap) -> None:
        kernel = operator.kernel
        for dim, axis in enumerate(operator.axes, 3):
            if (phases := min(axis.phases, axis.taps)) > 1:
                kernel = F.pad(kernel.movedim(dim, -1), (0, -axis.taps % phases))
                kernel = kernel.unflatten(-1, (-1, phases)).movedim(-1, 3).flatten(2, 3)
                kernel = kernel.movedim(-1, dim)
        self.is_real = not kernel.is_complex()
        self.block_shape = kernel.shape[:3]
        self.delays = mesh([torch.arange(taps) for taps in kernel.shape[3:]]).to(kernel.device)
        self.taps = kernel.reshape(self.block_shape.numel(), -1).T
        if len(self.delays) > 1:
            self.taps = self.taps.to(kernel.dtype.to_complex())

    def __call__(self, frequencies: Tensor) -> Tensor:
        """`(F, axes)` frequencies to `(F, groups, out, in)` responses."""
        if len(self.delays) == 1:
            return self.taps.reshape(self.block_shape).expand(len(frequencies), -1, -1, -1)
        waves = torch.exp(1j * (frequencies.to(self.delays) @ self.delays.T))
        return (waves.to(self.taps.dtype) @ self.taps).unflatten(1, self.block_shape)

    def grams(self, frequencies: Tensor) -> Tensor:
        """The smaller of KK* and K*K at each frequency."""
        blocks = self(frequencies)
        return blocks @ blocks.mH if blocks.shape[2] <= blocks.shape[3] else blocks.mH @ blocks

    def grid(self, counts: Sequence[int]) -> Tensor:
        """Evenly spaced frequencies. A real kernel responds alike to φ and −φ, so half will do."""
        steps = [torch.arange(n, dtype=torch.float64) * (2 * math.pi / n) for n in counts]
        if self.is_real and counts:
            longest = int(np.argmax(counts))
            steps[longest] = steps[longest][: counts[longest] // 2 + 1]
        return mesh(steps)

    def highest(self, frequencies: Tensor, floor: float = 0.0) -> tuple[float, Tensor]:
        """The largest of `floor` and the responses' norms, and the frequency that has it.

        A Cholesky factorisation shows that a norm is below the best so far at a fraction of the
        cost of finding it, so eigenvalues are taken of few matrices.
        """
        level, best = floor**2, frequencies[0]
        for chunk in frequencies.split(max(_CHUNK_ENTRIES // self.block_shape.numel(), 1)):
            grams = self.grams(chunk).flatten(0, 1)
            left = torch.arange(len(grams), device=grams.device)
            while len(left):
                slack = -grams[left]
                slack.diagonal(dim1=1, dim2=2).add_(level)
                left = left[torch.linalg.cholesky_ex(slack).info > 0]
                # A sample first, to raise the level for the rest.
                sampled = torch.arange(len(left), device=left.device) % (len(left) // 16 + 1) == 0
                if len(left):
                    value, where = torch.linalg.eigvalsh(grams[left[sampled]])[:, -1].max(0)
                    if value > level:
                        level = float(value)
                        best = chunk[int(left[sampled][where]) // self.block_shape[0]]
                left = left[~sampled]
        return math.sqrt(level), best


def mesh(steps: Sequence[Tensor]) -> Tensor:
    """Every combination of the steps along each axis, as `(combinations, axes)`."""
    if not steps:
        return torch.zeros(1, 0, dtype=torch.float64)
    return torch.stack(torch.meshgrid(*map(Tensor.double, steps), indexing="ij"), -1).flatten(0, -2)


def _any_size_grid(axis: Axis, density: int) -> tuple[int, float]:
    """A number of frequencies, and how far the response between them can exceed theirs.

    A trigonometric polynomial of degree m falls from its peak no faster than cos(m·Δ) does
    (M. Riesz). The centred response has degree reach/2, and Δ is at most half the grid's step.
    """
    if axis.reach == 0:
        return 1, 1.0
    return density * axis.reach, 1 / math.cos(math.pi / (2 * density))


def symbol_bound(operator: LinearMap, floor: float = 0.0) -> float:
    """A bound on the operator norm that is at least `floor`, and is exact for periodic maps."""
    symbol = Symbol(operator)
    grids = [_grid(axis) for axis in operator.axes]
    excess = math.prod(excess for _, excess in grids)
    peak, _ = symbol.highest(symbol.grid([count for count, _ in grids]), floor / excess)
    return excess * peak


def any_size_bound(operator: LinearMap) -> tuple[float, Tensor]:
    """A bound for zero padding on inputs of every size, and the frequency that sets it."""
    symbol = Symbol(operator.in_double())
    density = 16 if min(symbol.block_shape[1:]) <= 32 else 8
    grids = [_any_size_grid(axis, density) for axis in operator.axes]
    peak, frequency = symbol.highest(symbol.grid([count for count, _ in grids]))
    return peak * math.prod(excess for _, excess in grids) * (1 + ROUNDING), frequency


def period(axis: Axis, outputs: int) -> int:
    """How many distinct frequencies a periodic convolution with this many outputs has."""
    return outputs // math.gcd(outputs, axis.lattices) if axis.reach else 1


def _grid(axis: Axis) -> tuple[int, float]:
    if axis.mode == "circular" and axis.size % axis.stride == 0 and not axis.pads_zeros:
        outputs = axis.size // axis.stride
        return period(axis, outputs), math.sqrt(math.ceil(axis.outputs / outputs))
    if axis.is_periodic:
        return period(axis, axis.outputs), 1.0
    # Other padding is a map of its own, which copies each input at most `copies` times.
    padded = axis.padded()
    copies = 1 if axis.pads_zeros else int(np.bincount(padded).max())
    length = axis.size + axis.padding if axis.pads_zeros else len(padded)
    outputs = max(axis.outputs, math.ceil(length / axis.stride))
    count, excess = min((math.ceil(outputs / axis.lattices), 1.0), _any_size_grid(axis, 16))
    return count, excess * math.sqrt(copies)
