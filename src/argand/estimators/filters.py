"""Draws the random filters of a `PooledCosCNet`, and scales them to the training rows.

The shares below were chosen by cross-validation inside the training files of the UCR archive,
and for quantities on simulated signals too.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from argand.nn.demodulator import Demodulator
from argand.nn.harmonic_bank import HarmonicBank
from argand.nn.harmonics import responses
from argand.nn.kernels.harmonics import FILTERS, TAPS

_VIEWS = (0, 1, 2, 0, 1)  # values, differences and roots of differences, in these proportions
_UNPADDED = 0.2  # of groups: these keep their patches inside the series
_ZERO_MEAN = 0.6  # of the other filters
_SAMPLED_PATCHES = 256


@dataclass(frozen=True)
class Grain:
    """How finely the features resolve a signal."""

    deviations: tuple[float, float]  # of a filter's response on training rows, in radians
    standardized: float  # the share of groups that see a patch's shape, not its level or size
    soft_limit: float  # deviations of a statistic, at which tanh starts to flatten it


FINE = Grain((0.7, 3.4), 0.6, 1.5)  # classes differ in detail
SMOOTH = Grain((0.1, 1.2), 0.3, 20.0)  # a quantity must be interpolated


@torch.no_grad()
def draw_bank(bank: HarmonicBank, signals: Tensor, any_length: bool, grain: Grain = FINE) -> None:
    """Fill a blank `bank` for signals like this sample of training rows."""
    groups = len(bank.views)
    kinds = torch.tensor(_VIEWS).repeat(groups)[:groups].sort().values
    axes = torch.randint(bank.dims, (groups,))
    bank.views.copy_(torch.where(kinds > 0, 1 + (kinds - 1) * bank.dims + axes, 0))
    _draw_channels(bank)
    _draw_geometry(bank, kinds, signals, any_length)
    steps = signals.diff(dim=-1).abs().transpose(0, 1).flatten(1).nanmean(1)
    bank.knees.copy_(0.01 * steps.nan_to_num().clamp(min=1e-6))

    patches = _sample_patches(bank, signals)
    floors = 0.01 * (patches - patches.mean(-1, keepdim=True)).square().mean((1, 2)) + 1e-12
    bank.floors.copy_(floors * _evenly(grain.standardized, groups))
    weights = _wavelets(groups, bank.dims)
    weights -= weights.mean(1, keepdim=True) * (torch.rand(groups, 1, FILTERS) < _ZERO_MEAN)
    u = responses(patches, bank.floors, weights)
    # A mean of roots, so that rare spikes do not set the scale. The factor suits a normal law.
    spread = 1.48 * (u - u.mean(1, keepdim=True)).abs_().sqrt_().mean(1).square()
    deviations = _log_uniform(*grain.deviations, groups, FILTERS)
    bank.frequencies.copy_(weights * (deviations / spread.where(spread > 1e-6, 1))[:, None])


@torch.no_grad()
def draw_demodulator(demodulator: Demodulator, rows: Tensor) -> None:
    """Give each output a band, and a delay and a phase between its two filters."""
    _, outputs, channels, *kernel, _ = demodulator.filters.shape
    dims, reach = len(kernel), kernel[0] // 2
    taps = torch.cartesian_prod(*[torch.arange(-reach, reach + 1.0)] * dims).view(-1, dims)
    # A third of the outputs take the whole band, and a quarter are envelopes.
    widths = _log_uniform(0.5, reach / 3, outputs).where(_evenly(2 / 3, outputs), 0.01)
    longest = min(reach, max(1, min(rows.shape[2:]) // 4))
    delays = _log_uniform(1, longest + 1, outputs, dims).floor() * _evenly(0.75, outputs)[:, None]
    centres = _likely_frequencies(rows, outputs)

    def band(shift: Tensor) -> Tensor:
        time = taps - shift[:, None]
        window = torch.exp(-0.5 * time.square().sum(-1) / widths[:, None] ** 2)
        carrier = torch.exp(-2j * torch.pi * (time * centres[:, None]).sum(-1))
        return (F.normalize(window, dim=1) * carrier)[:, None]

    def some_channels() -> Tensor:
        chosen = torch.eye(channels)[torch.randperm(outputs + channels)[:outputs] % channels]
        return chosen[:, :, None]

    first = some_channels()
    second = first.where(_evenly(0.5, outputs)[:, None, None], some_channels())
    envelope = (delays == 0).all(1)[:, None, None] & (first == second).all(1, keepdim=True)
    phases = torch.exp(2j * torch.pi * torch.rand(outputs, 1, 1) * ~envelope)
    half = (delays / 2).floor()
    filters = torch.stack([first * band(half), second * band(half - delays) * phases])
    demodulator.filters.copy_(torch.view_as_real(filters).view_as(demodulator.filters))


def _likely_frequencies(rows: Tensor, count: int) -> Tensor:
    """`(count, dims)` frequencies, drawn where the rows have energy."""
    axes = tuple(range(2, rows.dim()))
    amplitude = torch.fft.fftn(rows.nan_to_num(), dim=axes).abs().mean((0, 1)).flatten() + 1e-12
    drawn = torch.searchsorted(amplitude.cumsum(0), torch.rand(count) * amplitude.sum())
    grid = torch.cartesian_prod(*map(torch.fft.fftfreq, rows.shape[2:])).view(-1, len(axes))
    return grid[drawn.clamp(max=len(grid) - 1)]


def _draw_channels(bank: HarmonicBank) -> None:
    """Every channel leads as many groups as any other; half of the groups mix in more."""
    groups, mixed = bank.channels.shape
    channels = len(bank.knees)
    bank.channels.copy_(torch.randint(channels, (groups, mixed)))
    bank.channels[:, 0] = torch.randperm(channels)[torch.randperm(groups) % channels]
    bank.mixing[:, 1:] = torch.randn(groups, mixed - 1) * _evenly(0.5, groups)[:, None]


def _draw_geometry(bank: HarmonicBank, kinds: Tensor, signals: Tensor, any_length: bool) -> None:
    groups, sizes = len(kinds), torch.tensor(signals.shape[2:])
    if any_length:
        sizes = (~signals.isnan()).any(1).sum(1).median()[None]
    # Each view covers all scales evenly, up to patches as long as a series or half an image.
    ranks = torch.cat([(torch.arange(n) + torch.rand(n)) / n for n in kinds.bincount().tolist()])
    widest = max(1.0, (float(sizes.min()) - 1) / 8)
    bank.dilations.copy_((widest + 0.99) ** ranks)
    dilations = bank.dilations[:, None]
    lead = trail = torch.zeros(groups, bank.dims, dtype=torch.long)
    if bank.dims == 2:  # position matters in an image, so each group pools over a part of it
        spare = (sizes * (1 - _log_uniform(0.25, 1, groups, 1))).long()
        lead = ((spare + 1) * (1.5 * torch.rand(groups, 2) - 0.25).clamp(0, 0.999)).long()
        trail = spare - lead
    elif not any_length:
        inside = _evenly(_UNPADDED, groups)[:, None] & (sizes > 2 * bank.reach * dilations)
        lead = trail = bank.reach * dilations * inside
    # Boxes change slowly from one place to the next, so wide ones need few places.
    strides = torch.minimum(dilations // 4, (sizes - lead - trail) // 24).clamp(min=1)
    bank.windows.copy_(torch.stack([lead, trail, strides], -1))


def _sample_patches(bank: HarmonicBank, signals: Tensor) -> Tensor:
    """`(groups, samples, TAPS)` patches, from places that each group pools over."""
    sums, present = bank.running_sums(signals)
    plan = bank.plan(signals.shape[2:])
    shape = (len(bank.views), _SAMPLED_PATCHES)
    rows = torch.randint(len(sums), shape)
    counts = plan.bounds.diff()[:, None]
    places = plan.places[plan.bounds[:-1, None] + torch.randint(1 << 40, shape) % counts]
    if not present[rows, places].all():
        kept = torch.multinomial(present[rows, places] + 1e-9, shape[1], replacement=True)
        rows, places = rows.gather(1, kept), places.gather(1, kept)
    offsets = (plan.taps[:, :, None] + plan.corners[:, None])[:, None]
    terms = sums.take((rows * sums.shape[1] + places)[:, :, None, None] + offsets)
    patches: Tensor = (terms.flatten(1, 2) @ plan.factors[:, :, None]).view(*shape, TAPS).float()
    return patches


def _wavelets(groups: int, dims: int) -> Tensor:
    """`(groups, TAPS, FILTERS)` cosines under bells, with low frequencies the most common."""
    if dims == 2:
        return torch.randn(groups, TAPS, FILTERS)
    time = torch.arange(TAPS)[:, None] - TAPS // 2
    pitch, phase, width = torch.rand(3, groups, 1, FILTERS)
    bell = torch.exp(-0.5 * (time / (1 + 4 * width)) ** 2)
    return bell * torch.cos(torch.pi * (pitch**2 * time + 2 * phase))


def _evenly(share: float, count: int) -> Tensor:
    """A random mask with this share set, spread evenly so that every scale gets its part."""
    golden = (math.sqrt(5) - 1) / 2
    return (torch.rand(1) + torch.arange(count) * (golden + 0.1 * torch.rand(1))) % 1 < share


def _log_uniform(low: float, high: float, *shape: int) -> Tensor:
    return low * (high / low) ** torch.rand(shape)
