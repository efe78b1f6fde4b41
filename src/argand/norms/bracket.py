"""The operator norm, held between a vector that reaches it and a proof that nothing exceeds it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from argand.errors import InputError
from argand.norms.banded import BandedGram
from argand.norms.lanczos import stretch, top_signal
from argand.norms.layers import linear_map
from argand.norms.linear import LinearMap
from argand.norms.rows import norm_2_1
from argand.norms.symbol import ROUNDING, survey
from argand.norms.waves import border_loss, peak_waves, periodic_wave

_TIGHT, _LOOSE = 5e-5, 0.045
_MAX_BYTES = 1.2e9


@dataclass(frozen=True)
class NormBracket:
    lower: float  # reached by a vector, so never above the norm
    upper: float  # safe to use in a certificate


@dataclass(frozen=True)
class OperatorNorm(NormBracket):
    norm_2_1: float  # the sum of the norms of the matrix's rows


def operator_norm(
    layer: torch.nn.Module | Tensor, input_shape: int | Sequence[int] | None = None
) -> OperatorNorm:
    """The spectral norm of a layer's whole matrix on one sample of `input_shape`, without bias.

    `layer` is a linear, convolution or transposed convolution layer of `argand.nn` or `torch.nn`,
    or a matrix. The result depends on the weights alone, and no matrix is built.

    >>> layer = torch.nn.Conv1d(1, 1, 3, padding=1, padding_mode="circular")
    >>> _ = torch.nn.init.ones_(layer.weight)
    >>> round(operator_norm(layer, (1, 100)).upper, 4)
    3.0
    """
    with torch.no_grad():
        operator = linear_map(layer, input_shape)
    if not operator.kernel.isfinite().all():
        raise InputError("The layer's weights hold NaN or infinity, so it has no norm.")
    return bracket(operator)[0]


@torch.inference_mode(False)
@torch.no_grad()
def bracket(operator: LinearMap) -> tuple[OperatorNorm, Tensor]:
    """The norms of a map with finite weights, and the input that reaches `lower`."""
    operator = operator.in_double()
    kernel = operator.kernel
    parts = torch.view_as_real(kernel) if kernel.is_complex() else kernel
    largest = float(parts.abs().max()) if parts.numel() else 0.0
    if largest == 0 or any((axis.sources() < 0).all() for axis in operator.axes):
        return OperatorNorm(0.0, 0.0, 0.0), torch.ones(operator.signal_shape)
    # A power of two scales exactly, and keeps squares within the range of float32.
    scale = 2.0 ** (math.frexp(largest)[1] - 1)
    operator = replace(operator, kernel=kernel / scale)
    with torch.autocast("cpu", enabled=False):
        lower, upper, signal = _bracket(operator)
    rows = float(norm_2_1(operator))
    return OperatorNorm(
        scale * lower * (1 - 1e-12), scale * upper * (1 + ROUNDING), scale * rows
    ), signal


def _bracket(operator: LinearMap) -> tuple[float, float, Tensor]:
    generator = torch.Generator().manual_seed(0)

    def reached(signal: Tensor) -> tuple[float, Tensor]:
        return float(stretch(operator, signal.double())), signal

    def from_noise() -> tuple[float, Tensor]:
        start = torch.randn(operator.signal_shape, generator=generator, dtype=torch.float32)
        return reached(top_signal(operator, start))

    axes = operator.axes
    if all(axis.is_periodic for axis in axes) and (axes or min(operator.kernel.shape[1:]) <= 32):
        found = survey(operator)
        lower, signal = reached(periodic_wave(operator, found, generator))
        return lower, found.bound, signal
    if residual := _residual_from_waves(operator):
        found = survey(operator, loss=border_loss(operator))
        start = peak_waves(operator, found, generator)
        lower, signal = reached(top_signal(operator, start, residual))
    else:
        lower, signal = from_noise()
        found = survey(operator, floor=lower * (1 + ROUNDING))
    upper = found.bound
    for gram in _affordable_grams(operator, needed=upper > lower * (1 + _LOOSE)):
        if gram.is_exact and upper > lower * (1 + _TIGHT):
            if gram.proves(lower * (1 + _TIGHT)):
                return lower, lower * (1 + _TIGHT), signal
            # The start was nearly orthogonal to the top vector.
            lower, signal = max((lower, signal), from_noise(), key=lambda pair: pair[0])
        if upper > lower * (1 + _LOOSE) and gram.proves(lower * (1 + _LOOSE)):
            return lower, lower * (1 + _LOOSE), signal
    return lower, upper, signal


def _residual_from_waves(operator: LinearMap) -> float | None:
    """The residual at which iteration from plane waves may stop, or None if they are no guide.

    Unlike noise, the waves hold a fair share of the top vector, so a residual as large as the
    error that is allowed will do. That share is left to chance where the map falls into
    interleaved lattices, and where a real kernel's cosine and sine waves have different norms.
    """
    axes, loss = operator.axes, border_loss(operator)
    if len(operator.kernel) > 1 or not all(axis.pads_zeros for axis in axes) or not 0 < loss < 0.07:
        return None
    products = math.prod(axis.outputs * axis.taps for axis in axes)
    if products < 400 * min(operator.kernel.shape[1:3]):  # the search would cost more than it saves
        return None
    is_fair = operator.kernel.is_complex() and all(axis.lattices == 1 for axis in axes)
    return 1.5e-4 if is_fair or loss < 1e-3 else 3e-5


def _affordable_grams(operator: LinearMap, needed: bool) -> Iterator[BandedGram]:
    """Ever longer cuts of the map's Gram matrix, while they fit the limits on time and memory."""
    if not operator.axes or not (needed or min(operator.shape) <= 256):
        return
    is_large = all(max(axis.size, axis.outputs) >= 32 for axis in operator.axes)
    for windows in (4, 6, 12, 24) if needed else (256,):
        gram = BandedGram(operator, windows)
        if gram.bytes > _MAX_BYTES or gram.flops > (2e12 if is_large else 2.5e11):
            return
        yield gram
        if gram.is_exact:
            return
