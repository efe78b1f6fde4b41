"""Starting vectors for Lanczos iteration: plane waves at the peaks of the frequency response.

On a large input the top singular values crowd together, and a random start needs hundreds of
steps to part them. The top singular vector is then close to such a wave under a sine window.
"""

import math
from collections.abc import Sequence

import torch
from torch import Generator, Tensor

from argand.nn.parts import to_interleaved
from argand.norms.action import Action
from argand.norms.linear import LinearMap
from argand.norms.symbol import Survey, grid_drop, mesh

_MAX_PEAKS, _MAX_MOVES = 16, 40


def border_loss(operator: LinearMap) -> float:
    """About the largest fraction by which borders bring the norm below the response's peak."""
    angles = [math.pi * a.reach / 2 / (a.outputs / a.lattices + 1) for a in operator.axes]
    return sum(angle**2 for angle in angles) / 2


def periodic_wave(operator: LinearMap, found: Survey, generator: Generator) -> Tensor:
    """The top singular vector of a periodic convolution."""
    frequency = []
    for axis, count, phi in zip(operator.axes, found.counts, found.peak.tolist(), strict=True):
        # The outputs make a whole number of turns, at a θ with lattices·θ = φ modulo 2π.
        inverse = pow(axis.lattices // math.gcd(axis.outputs, axis.lattices), -1, count)
        frequency.append(2 * math.pi * round(phi / (2 * math.pi) * count) * inverse / axis.outputs)
    direction = _directions(found, found.peak[None], 0.0, generator)
    flat = [torch.ones(axis.outputs) for axis in operator.axes]
    return _pulled_back(operator, torch.tensor([frequency], dtype=torch.float64), direction, flat)


def peak_waves(operator: LinearMap, found: Survey, generator: Generator) -> Tensor:
    """A sum of windowed waves, one for each peak that may hold the top singular vector."""
    axes, loss, drop = operator.axes, border_loss(operator), grid_drop(operator.axes, found.counts)
    step = torch.tensor([2 * math.pi / count * (count > 1) for count in found.counts])
    around = mesh([torch.arange(-1, 2) if count > 1 else torch.zeros(1) for count in found.counts])
    peaks = _summits(found.frequencies, found.heights, 1.5 * step, max(drop, loss))
    # On a small input the window is wide in frequency, so the peak need not be met closely.
    enough, moved = loss / 4 if loss > 5e-3 else max(loss / 16, 1e-5), False
    for _ in range(_MAX_MOVES):
        if not moved:  # otherwise a peak may lie further along a ridge
            if drop <= enough:
                break
            step, drop = step / 3, drop / 9
        tried = peaks[:, None] + step * around
        heights = found.symbol.heights(tried.flatten(0, 1), drop=max(drop, loss)).view(
            len(peaks), -1
        )
        moved = bool((heights.amax(1) > heights[:, len(around) // 2] * (1 + enough / 4)).any())
        heights, best = heights.max(1)
        peaks = _summits(tried[torch.arange(len(peaks)), best], heights, step / 2, max(drop, loss))
    windows = [
        torch.linspace(0, math.pi, a.outputs + 2)[1:-1].sin() if a.reach else torch.ones(a.outputs)
        for a in axes
    ]
    frequencies = peaks / torch.tensor([axis.lattices for axis in axes])
    return _pulled_back(operator, frequencies, _directions(found, peaks, loss, generator), windows)


def _summits(points: Tensor, heights: Tensor, radius: Tensor, drop: float) -> Tensor:
    """The points within `drop` of the top that have no higher point within `radius`."""
    order = heights.argsort(descending=True, stable=True)[:256]
    near = points[order[heights[order] >= (1 - drop) * heights.max()]]
    gaps = (near[:, None] - near + math.pi) % (2 * math.pi) - math.pi
    shadowed = (gaps.abs() <= radius + 1e-12).all(-1).tril(-1).any(1)
    return near[~shadowed][:_MAX_PEAKS]


def _directions(found: Survey, peaks: Tensor, loss: float, generator: Generator) -> Tensor:
    """`(peaks, channels)`: the left singular vectors within `loss` of the top, at random phases."""
    vectors, values, _ = torch.linalg.svd(found.symbol(peaks), full_matrices=False)
    rivals = values >= (1 - loss) * values.amax((1, 2), keepdim=True)
    phases = torch.exp(2j * math.pi * torch.rand(values.shape, generator=generator))
    return torch.sum(vectors * (rivals * phases)[..., None, :], -1).flatten(1).to(torch.complex64)


def _pulled_back(
    operator: LinearMap, frequencies: Tensor, directions: Tensor, windows: Sequence[Tensor]
) -> Tensor:
    """A*y, where y sums a wave of each of these frequencies along its direction."""
    waves = torch.ones(len(frequencies), dtype=torch.complex64)
    for thetas, window in zip(frequencies.T, windows, strict=True):
        angles = torch.arange(len(window), dtype=torch.float64)[:, None] * thetas
        waves = waves[..., None, :] * (window[:, None] * torch.exp(1j * angles)).to(waves.dtype)
    image = waves @ directions
    parts = to_interleaved(image) if operator.kernel.is_complex() else image.real.contiguous()
    return Action(operator, torch.float32).adjoint(parts[None].movedim(-1, 1))
