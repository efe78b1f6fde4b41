"""Untrained features of series and images, for a prior that owes nothing to the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from argand.models.phasors import phasors
from argand.nn.spectral import real_channels


@dataclass(frozen=True)
class _Plan:
    """What differs between series and images."""

    smallest: int  # the side of the coarsest octave
    waveform_cells: int  # along each axis, here and below
    phase_cells: int
    envelope_cells: int
    modulation_cells: int
    waveform_scale: float


_SERIES = _Plan(4, 64, 24, 7, 1, 1.0)
_IMAGES = _Plan(12, 10, 7, 7, 5, 0.25)
_LARGEST_IMAGE = 64  # pixels on a side; larger images are averaged down


class WaveletFeatures(nn.Module):
    """Complex Morlet filters at each octave, then pooled moduli and phases: a scattering network.

    Takes real or complex rows of `input_shape`, which is `(channels, length)` or
    `(channels, height, width)`. Each row is scaled by its own values alone: a series channel by
    channel, an image as a whole, which keeps its colours. NaN counts as the mean, and a series is
    padded or cut to the length in `input_shape`.
    """

    filters: Tensor
    modulation_filters: Tensor

    def __init__(self, input_shape: Sequence[int], complex_input: bool = False) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "input_shape": list(input_shape),
            "complex_input": complex_input,
        }
        self.input_shape, self.complex_input = tuple(input_shape), complex_input
        self.is_series = len(input_shape) == 2
        self.plan = _SERIES if self.is_series else _IMAGES
        self.scales = {
            "waveform": self.plan.waveform_scale,
            "spectrum": 1.0,
            "envelope": 1.4,
            "level": 0.1,
            "phase": 0.7,
            "modulation": 1.0,
        }
        bank = _series_filters if self.is_series else _image_filters
        self.register_buffer("filters", bank(4 if self.is_series else 6))
        self.register_buffer("modulation_filters", bank(1 if self.is_series else 4))

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        plan = self.plan
        x, level = self._normalized(x)
        phases, envelopes, modulations = [], [], []
        for octave, signal in enumerate(self._octaves(x)):
            parts, modulus = _compressed(self._filtered(signal, self.filters))
            envelopes.append(modulus)
            if octave > 0:  # pooling would cancel the finest octave's phase
                phases.append(_pooled(parts, plan.phase_cells))
            for coarse in list(self._octaves(modulus.square()))[1:]:
                _, second = _compressed(self._filtered(coarse, self.modulation_filters))
                modulations.append(_pooled(second, plan.modulation_cells))
        spectrum = torch.cat([_pooled(modulus, 1) for modulus in envelopes], 1)
        envelopes = [_contrast(_pooled(modulus, plan.envelope_cells)) for modulus in envelopes]
        if self.is_series and modulations:
            modulations = [torch.cat(modulations, 1)]
        waveform = _pooled(real_channels(x, 1), plan.waveform_cells)
        blocks = {
            "waveform": _joined([waveform]),
            "spectrum": _joined([_contrast(spectrum)]),
            "envelope": _joined(envelopes),
            "level": _joined([phasors(level, (0.25, 0.5, 1, 2, 4, 8)).to(waveform)]),
        }
        if phases:
            blocks["phase"] = _joined(phases)
            blocks["modulation"] = _joined([_contrast(block) for block in modulations])
        return blocks

    def _normalized(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The rows at a standard size, and the offsets and sizes that were taken out of them."""
        channels, *sizes = self.input_shape
        x = x.to(torch.complex128 if self.complex_input else torch.float64)
        x = x.reshape(len(x), channels, *sizes[:-1], -1)
        x = F.pad(x, (0, sizes[-1] - x.shape[-1]), value=math.nan)
        shape = x.shape
        x = x.reshape(len(x), channels if self.is_series else 1, -1)
        # Units of the largest value keep the squares of 1e200 and 1e-200 finite.
        peak = x.detach().abs().nan_to_num().amax(2, keepdim=True).clamp(min=1e-300)
        known = ~x.isnan()
        x = x.where(known, 0) / peak
        count = known.sum(2, keepdim=True).clamp(min=1)
        mean = x.sum(2, keepdim=True) / count
        x = (x - mean).where(known, 0)
        spread = (torch.linalg.vector_norm(x, dim=2, keepdim=True) / count.sqrt()).clamp(min=1e-12)
        level = torch.cat([spread.log() + peak.log(), real_channels(mean / spread, 2).asinh()], 2)
        if self.complex_input or self.is_series:
            x = x / spread
        else:  # the root of the brightness brings out faint texture
            x = x - x.amin(2, keepdim=True)
            x = x / x.amax(2, keepdim=True).clamp(min=1e-12)
            x = x.clamp(min=1e-30).sqrt().where(x > 0, 0)  # the root's slope is infinite at 0
        x = x.to(torch.complex64 if self.complex_input else torch.float32).reshape(shape)
        while not self.is_series and max(x.shape[2:]) > _LARGEST_IMAGE:
            x = _halved(x)
        return x, level

    def _octaves(self, x: Tensor) -> Iterator[Tensor]:
        yield x
        while max(x.shape[2:]) >= 2 * self.plan.smallest:
            yield (x := _halved(x))

    def _filtered(self, x: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
        """The real and imaginary parts of each channel's response to each filter."""
        if x.is_complex():  # its positive and negative frequencies differ
            (a, b), (c, d) = self._filtered(x.real, filters), self._filtered(x.imag, filters)
            return torch.cat([a - d, a + d], 1), torch.cat([c + b, c - b], 1)
        convolve = F.conv1d if self.is_series else F.conv2d
        channels = x.flatten(0, 1)[:, None]
        real, imaginary = (
            convolve(channels, part, padding=part.shape[-1] // 2).view(len(x), -1, *x.shape[2:])
            for part in filters
        )
        return real, imaginary


def _morlet(envelope: Tensor, phase: Tensor) -> Tensor:
    """Zero-mean filters `(2, filters, 1, *size)`: the real parts, then the imaginary parts."""
    axes = tuple(range(1, phase.ndim))
    envelope = envelope / envelope.sum(axes, keepdim=True)
    waves = torch.stack([phase.cos(), phase.sin()])
    means = (envelope * waves).sum([axis + 1 for axis in axes], keepdim=True)
    return (envelope * (waves - means))[:, :, None]


def _series_filters(count: int) -> Tensor:
    """`count` filters that share the top octave."""
    frequencies = math.pi * 2 ** (-(torch.arange(count)[:, None] + 0.5) / count)
    phase = frequencies * torch.arange(-2 * count, 2 * count + 1)
    return _morlet(torch.exp(-((phase / (1.8 * count)) ** 2) / 2), phase)


def _image_filters(count: int) -> Tensor:
    """5×5 filters at `count` orientations, each twice as long as it is wide."""
    angles = torch.arange(count)[:, None, None] * math.pi / count
    y, x = torch.meshgrid(torch.arange(-2, 3), torch.arange(-2, 3), indexing="ij")
    across, along = x * angles.cos() + y * angles.sin(), y * angles.cos() - x * angles.sin()
    envelope = torch.exp(-((across / 0.8) ** 2 + (along / 1.6) ** 2) / 2)
    return _morlet(envelope, 0.75 * math.pi * across)


def _compressed(z: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """z/√|z| as parts along the channels, and its modulus."""
    modulus = (z[0] * z[0]).addcmul_(z[1], z[1]).add_(1e-6).sqrt_().sqrt()
    return torch.cat([z[0] / modulus, z[1] / modulus], 1), modulus


def _halved(x: Tensor) -> Tensor:
    if x.is_complex():
        return torch.complex(_halved(x.real), _halved(x.imag))
    average = F.avg_pool1d if x.ndim == 3 else F.avg_pool2d
    return average(x, [min(2, size) for size in x.shape[2:]], ceil_mode=True)


def _pooled(x: Tensor, cells: int) -> Tensor:
    """Averages under Gaussian windows, on a grid of at most `cells` along each axis."""
    while min(x.shape[2:]) > 32 * cells:  # keeps the windows of a long series small
        x = _halved(x)
    for size in reversed(x.shape[2:]):
        count = min(cells, size)
        places = (torch.arange(size, device=x.device)[:, None] + 0.5) * count / size
        offsets = places - torch.arange(count, device=x.device) - 0.5
        # The floor keeps subnormal numbers, which are slow, out of the product.
        windows = (-2 * offsets.square()).clamp(min=-30).softmax(0)
        x = (x @ windows).movedim(-1, 2)
    return x


def _contrast(x: Tensor) -> Tensor:
    """Moduli are all positive, and what their channels share would be mostly noise to the head."""
    return x - 0.8 * x.mean(1, keepdim=True)


def _joined(maps: Sequence[Tensor]) -> Tensor:
    """One block of unit norm, in which each of `maps` has an equal share."""
    rows = [F.normalize(values.flatten(1), dim=1) for values in maps]
    return torch.cat(rows, 1) / math.sqrt(len(rows))
