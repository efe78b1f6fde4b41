"""Rules for the parts of argand's models that each stand for several layers.

They hold for rows with no gaps.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from argand.analysis.facts import AffineMap, Fact, FixedMap, StatedNorms, Statement, register
from argand.analysis.gains import blockwise
from argand.models.envelope import EnvelopeFilter
from argand.models.pooled import PooledCosCNet
from argand.models.wavelet_features import WaveletFeatures
from argand.nn.demodulator import Demodulator
from argand.nn.harmonic_bank import HarmonicBank
from argand.nn.kernels.harmonics import HARMONICS
from argand.norms import LinearMap, bracket, linear_map
from argand.norms.layers import convolution, is_linear


@register(PooledCosCNet)
def _pooled_coscnet(model: PooledCosCNet, x: Tensor) -> Statement:
    shift = float((model.center.double() * model.gain).norm())
    gain = blockwise(model.gain.view(-1, 1, 1), len(model.gain), shift)
    bias = float(model.readout.bias.detach().double().norm())
    return [
        *([] if model.demodulator is None else _demodulator(model.demodulator, x)),
        *_harmonic_bank(model.bank, x),
        replace(gain, name="gain"),
        FixedMap(1.0),  # tanh
        AffineMap(linear_map(model.readout), bias, name="readout"),
    ]


@register(HarmonicBank)
def _harmonic_bank(bank: HarmonicBank, x: Tensor) -> list[Fact]:
    """Each group's patches, then its filters on each patch, then the pooled statistics."""
    _, taps, filters = bank.frequencies.shape
    # A difference has gain 2, and the root that follows it has slope 1/(2√knee).
    views = bank.views[:, None]
    of_roots = bank.knees.double()[bank.channels].rsqrt()
    gains = torch.where(views > bank.dims, of_roots, torch.where(views > 0, 2.0, 1.0))
    gains = (gains * bank.mixing.abs()).sum(1)
    gains = gains * torch.where(bank.floors > 0, bank.floors.double(), 1.0).rsqrt()
    # A box average has gain 1, and each box lies in at most `taps` patches.
    patches = FixedMap(math.sqrt(taps) * float(gains.norm()), learned=True, name="patches")
    places, weights = bank.plan(x.shape[2:]).bounds.diff(), bank.frequencies.detach().double()
    norms = StatedNorms(
        bracket(LinearMap(weights.mT))[0],
        float(weights.norm(dim=1).sum(1) @ places.double()),
        inputs=taps * int(places.sum()),
        outputs=filters * int(places.sum()),
    )
    # The mean of e^{iku} over P places has gain k/√P. The largest and the least u have gain 1.
    means = sum(4**k for k in range(HARMONICS)) / int(places.min())
    ones = math.sqrt(len(places) * filters * HARMONICS)  # the phasors of u = 0
    return [patches, AffineMap(norms, name="filters"), FixedMap(math.sqrt(means + 2), ones)]


@register(Demodulator)
def _demodulator(layer: Demodulator, x: Tensor) -> list[Fact]:
    filters = layer.real_filters()
    operator = convolution(filters, (filters.shape[1], *x.shape[2:]), padding="same")
    return [AffineMap(operator, name="demodulator"), FixedMap(1.0)]


@register(WaveletFeatures)
def _wavelets(layer: WaveletFeatures, x: Tensor) -> Statement:
    flaw = "scales each row by its own size, and so has no Lipschitz constant"
    return FixedMap(math.inf, offset=0.0, flaw=flaw)


@register(EnvelopeFilter)
def _envelope_filter(model: EnvelopeFilter, x: Tensor) -> Statement:
    """Its filters, each on the model's padded length. The product rules out any certificate."""
    length = x.shape[-1] + 2 * model.memory
    layers = [
        AffineMap(linear_map(part, (part.in_channels, length)), name=name)
        for name, part in model.named_modules()
        if is_linear(part)
    ]
    flaw = "multiplies the signal by a gain that depends on it, and so has no Lipschitz constant"
    return [*layers, FixedMap(math.inf, flaw=flaw)]
