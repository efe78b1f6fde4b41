"""Starting vectors for Lanczos iteration: plane waves at the peaks of the frequency response.

On a large input the top singular values crowd together, and a random start needs hundreds of
steps to part them. The top singular vector is then close to such a wave under a sine window.
"""

import math
from dataclasses import replace

import torch
from torch import Generator, Tensor

from argand.nn.parts import to_interleaved
from argand.norms.action import Action
from argand.norms.linear import LinearMap
from argand.norms.symbol import Symbol, mesh, period

_DENSITY = 8  # frequencies in the first search, for each unit of an axis's reach
_MAX_PEAKS = 16


def periodic_wave(operator: LinearMap, generator: Generator) -> tuple[Tensor, float]:
    """The top singular vector of a periodic convolution, and its singular value."""
    symbol, axes = Symbol(operator), operator.axes
    counts = [period(axis, axis.outputs) for axis in axes]
    norm, peak = symbol.highest(symbol.grid(counts))
    # The outputs' own frequency θ is a whole number of turns, with lattices·θ = φ modulo 2π.
    frequency = []
    for axis, count, phi in zip(axes, counts, peak.tolist(), strict=True):
        inverse = pow(axis.lattices // math.gcd(axis.outputs, axis.lattices), -1, count)
        frequency.append(2 * math.pi * round(phi / (2 * math.pi) * count) * inverse / axis.outputs)
    image = _wave(operator, symbol(peak[None])[0], frequency, generator, windowed=False)
    return _pulled_back(operator, image), norm


def border_loss(operator: LinearMap) -> float:
    """About the largest fraction by which borders bring the norm below the response's peak."""
    angles = [math.pi * a.reach / 2 / (a.outputs / a.lattices + 1) for a in operator.axes]
    return sum(angle**2 for angle in angles) / 2


def peak_waves(operator: LinearMap, generator: Generator) -> Tensor:
    """A sum of windowed waves, one for each peak that may hold the top singular vector."""
    single = torch.complex64 if operator.kernel.is_complex() else torch.float32
    symbol, axes = Symbol(replace(operator, kernel=operator.kernel.to(single))), operator.axes
    counts = [max(_DENSITY * axis.reach, 1) for axis in axes]
    step = torch.tensor([2 * math.pi / count * (count > 1) for count in counts])
    peaks, loss = symbol.grid(counts), border_loss(operator)
    heights = _heights(symbol, peaks)
    around = mesh([torch.arange(-1, 2) if count > 1 else torch.zeros(1) for count in counts])
    drop = len(axes) * (math.pi / 2 / _DENSITY) ** 2 / 2  # from a peak to the nearest point tried
    peaks, heights = _summits(peaks, heights, 1.5 * step, drop + loss)
    while drop > loss / 64:
        step, drop = step / 2, drop / 4
        tried = peaks[:, None] + step * around
        heights, best = _heights(symbol, tried.flatten(0, 1)).view(len(peaks), -1).max(1)
        peaks = tried[torch.arange(len(peaks)), best]
        peaks, heights = _summits(peaks, heights, step / 2, drop + loss)
    image = torch.zeros(())
    for peak, response in zip(peaks.tolist(), symbol(peaks), strict=True):
        frequency = [phi / axis.lattices for phi, axis in zip(peak, axes, strict=True)]
        image = image + _wave(operator, response, frequency, generator, windowed=True)
    return _pulled_back(operator, image)


def _heights(symbol: Symbol, frequencies: Tensor) -> Tensor:
    chunks = frequencies.split(2**20 // symbol.block_shape.numel() + 1)
    squares = [torch.linalg.eigvalsh(symbol.grams(chunk))[..., -1].amax(1) for chunk in chunks]
    return torch.cat(squares).clamp(min=0).sqrt()


def _summits(points: Tensor, heights: Tensor, radius: Tensor, drop: float) -> tuple[Tensor, Tensor]:
    """The points within `drop` of the top that have no higher point within `radius`."""
    order = heights.argsort(descending=True, stable=True)[:512]
    order = order[heights[order] >= (1 - drop) * heights.max()]
    gaps = (points[order, None] - points[order] + math.pi) % (2 * math.pi) - math.pi
    shadowed = (gaps.abs() <= radius + 1e-12).all(-1).tril(-1).any(1)
    order = order[~shadowed][:_MAX_PEAKS]
    return points[order], heights[order]


def _wave(
    operator: LinearMap,
    response: Tensor,
    frequency: list[float],
    generator: Generator,
    windowed: bool,
) -> Tensor:
    """The output `(*sizes, channels)` that oscillates along the response's top left vector."""
    vectors, values, _ = torch.linalg.svd(response, full_matrices=False)
    rivals = values[:, :1] >= values.max() * (1 - windowed * border_loss(operator))
    turns = torch.rand(len(response), 1, generator=generator)
    direction = (vectors[..., 0] * rivals * torch.exp(2j * math.pi * turns)).flatten()
    wave = torch.ones((), dtype=torch.complex128)
    for axis, theta in zip(operator.axes, frequency, strict=True):
        positions = torch.arange(1, axis.outputs + 1, dtype=torch.float64)
        window = (
            torch.sin(positions * math.pi / (axis.outputs + 1)) if windowed and axis.reach else 1
        )
        wave = wave[..., None] * (window * torch.exp(1j * theta * positions))
    return wave.to(torch.complex64)[..., None] * direction.to(torch.complex64)


def _pulled_back(operator: LinearMap, image: Tensor) -> Tensor:
    parts = to_interleaved(image) if operator.kernel.is_complex() else image.real.contiguous()
    return Action(operator, torch.float32).adjoint(parts[None].movedim(-1, 1))
