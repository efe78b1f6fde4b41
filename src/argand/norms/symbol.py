"""Upper bounds from a convolution's frequency response, one small matrix for each frequency.

On a periodic signal a convolution is block diagonal in the Fourier basis. Zero padding is a
corner of a longer periodic convolution, and so is no larger. A stride turns the taps of each
phase into further input channels. Dilation only interleaves copies of the undilated map.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from argand.norms.axis import Axis
from argand.norms.linear import LinearMap

# A float64 factorisation of band b proves its level to within about 2b²·2⁻⁵³, and eigenvalues
# are as good. This margin covers b up to 10⁵, and so every matrix that fits in memory.
ROUNDING = 1e-6
_CHUNK_ENTRIES = 2**18
_SAMPLING = 13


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
        angles = frequencies.to(self.delays) @ self.delays.T
        waves = torch.complex(angles.cos(), angles.sin())
        return (waves.to(self.taps.dtype) @ self.taps).view(-1, *self.block_shape)

    def heights(self, frequencies: Tensor, floor: float = 0.0, drop: float = 0.0) -> Tensor:
        """The responses' norms, with 0 for some that are under `floor` or `drop` below the top.

        A Cholesky factorisation shows that a norm is below a level at a fraction of the cost of
        finding it, so eigenvalues are taken of few matrices.
        """
        found, level = [], floor
        for chunk in frequencies.split(max(_CHUNK_ENTRIES // self.block_shape.numel(), 1)):
            blocks = self(chunk).flatten(0, 1)
            blocks = blocks if blocks.shape[1] <= blocks.shape[2] else blocks.mT
            norms = torch.zeros(len(blocks), dtype=torch.float64)
            if level == 0:  # a sample sets a level for the rest
                norms[::_SAMPLING] = _norms(blocks[::_SAMPLING])
                level = float(norms.max()) * (1 - drop)
            if (unknown := norms == 0).any():
                unknown &= ~_is_below(blocks, level, quickly=len(frequencies) > 1)
                norms[unknown] = _norms(blocks[unknown])
                level = max(level, float(norms.max()) * (1 - drop))
            found.append(norms.view(len(chunk), -1).amax(1))
        return torch.cat(found)


def _norms(blocks: Tensor) -> Tensor:
    squares: Tensor = torch.linalg.eigvalsh(blocks @ blocks.mH)[:, -1]
    return squares.clamp(min=0).sqrt()


def _is_below(blocks: Tensor, level: float, quickly: bool) -> Tensor:
    """True only for wide blocks whose norm is below `level`. `quickly` may miss close ones."""
    _, rows, columns = blocks.shape
    # Rounding in the product and in the factorisation moves no eigenvalue by more than this.
    margin = rows * (rows + columns + 8) * torch.finfo(torch.float32).eps
    blocks = blocks * (1 / (level or 1))
    if quickly and margin < 0.02:
        blocks = blocks.to(torch.complex64 if blocks.is_complex() else torch.float32)
    else:
        margin = 0.0
    diagonal = (1 - margin) * torch.eye(rows, dtype=blocks.dtype)
    factors = torch.linalg.cholesky_ex(torch.baddbmm(diagonal, blocks, blocks.mH, alpha=-1))
    return torch.as_tensor(factors.info == 0) & (level > 0)


def mesh(steps: Sequence[Tensor]) -> Tensor:
    """Every combination of the steps along each axis, as `(combinations, axes)`."""
    if not steps:
        return torch.zeros(1, 0, dtype=torch.float64)
    return torch.stack(torch.meshgrid(*map(Tensor.double, steps), indexing="ij"), -1).flatten(0, -2)


@dataclass(frozen=True)
class Survey:
    """The response's norm on a grid of frequencies, and the bound that follows from it."""

    symbol: Symbol
    counts: list[int]  # of frequencies along each axis
    frequencies: Tensor
    heights: Tensor  # 0 where they are known not to matter
    bound: float  # on the operator norm, up to `ROUNDING`

    @property
    def peak(self) -> Tensor:
        return self.frequencies[self.heights.argmax()]


def survey(
    operator: LinearMap, *, floor: float = 0.0, loss: float = 0.0, any_size: bool = False
) -> Survey:
    """Bound a map's norm, exactly if it is periodic. With `any_size`, on all zero-padded inputs.

    A norm known to be at least `floor` saves work. With `loss`, every peak within that fraction
    of the highest has its nearest heights found.
    """
    symbol, axes = Symbol(operator), operator.axes
    density = 16 if min(symbol.block_shape[1:]) <= 32 else 12
    grids = [(_any_size_grid if any_size else _grid)(axis, density) for axis in axes]
    counts, excess = [count for count, _ in grids], math.prod(excess for _, excess in grids)
    steps = [torch.arange(n, dtype=torch.float64) * (2 * math.pi / n) for n in counts]
    if symbol.is_real and axes:  # it responds alike to φ and −φ
        longest = int(np.argmax(counts))
        steps[longest] = steps[longest][: counts[longest] // 2 + 1]
    frequencies = mesh(steps)
    drop = loss and max(loss, grid_drop(axes, counts))
    heights = symbol.heights(frequencies, floor / excess, drop)
    return Survey(symbol, counts, frequencies, heights, max(excess * float(heights.max()), floor))


def grid_drop(axes: Sequence[Axis], counts: Sequence[int]) -> float:
    """About the largest fraction by which the nearest point of a grid lies below a peak."""
    return (
        sum((math.pi * axis.reach / 2 / n) ** 2 for axis, n in zip(axes, counts, strict=True)) / 2
    )


def _any_size_grid(axis: Axis, density: int) -> tuple[int, float]:
    """A number of frequencies, and how far the response between them can exceed theirs.

    A trigonometric polynomial of degree m falls from its peak no faster than cos(m·Δ) does
    (M. Riesz). The centred response has degree reach/2, and Δ is at most half the grid's step.
    """
    if axis.reach == 0:
        return 1, 1.0
    return density * axis.reach, 1 / math.cos(math.pi / (2 * density))


def _grid(axis: Axis, density: int) -> tuple[int, float]:
    """A number of frequencies, and the factor that makes their largest response a bound."""
    if axis.is_periodic or (
        axis.mode == "circular" and axis.padding and axis.size % axis.stride == 0
    ):
        period = axis.size // axis.stride
        count = period // math.gcd(period, axis.lattices) if axis.reach else 1
        return count, math.sqrt(math.ceil(axis.outputs / period))
    # Other padding is a map of its own, which copies each input at most `copies` times.
    padded = axis.padded()
    copies = 1 if axis.pads_zeros else int(np.bincount(padded).max())
    length = axis.size + axis.padding if axis.pads_zeros else len(padded)
    period = max(axis.outputs, math.ceil(length / axis.stride))
    count, excess = min((math.ceil(period / axis.lattices), 1.0), _any_size_grid(axis, density))
    return count, excess * math.sqrt(copies)
