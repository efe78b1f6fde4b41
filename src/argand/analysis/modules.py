"""Rules for argand's own layers. Those with none, such as `Split`, are traced through."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from argand import nn
from argand.analysis.facts import (
    AffineMap,
    FixedMap,
    NoRuleError,
    Rule,
    Statement,
    discontinuous,
    register,
)
from argand.analysis.functions import ENTRYWISE, each_dimension
from argand.analysis.gains import averaging_gain, blockwise, max_pool_gain, normalization_gain
from argand.analysis.measure import analyze
from argand.analysis.trace import SAMPLES, trace
from argand.nn.spectral import PairedPhasors
from argand.nn.whitening import whitening_matrix
from argand.norms import linear_map


def _rule(*names: str) -> Callable[[Rule], Rule]:
    """Register for layers of `argand.nn`. "{}" in a name stands for 1, 2 and 3."""

    def add(rule: Rule) -> Rule:
        for name in each_dimension(*names):
            register(getattr(nn, name))(rule)
        return rule

    return add


@_rule("Linear", "Conv{}d", "ConvTranspose{}d", "PhaseLinear", "PhaseConv1d", "PhaseConv2d")
def _affine(layer: Any, x: Tensor) -> Statement:
    dims = len(layer.kernel_size) + 1 if hasattr(layer, "kernel_size") else 1
    operator = linear_map(layer, x.shape[-dims:])
    operator = replace(operator, copies=math.ceil(x.shape[:-dims].numel() / SAMPLES))
    if layer.bias is None:
        return AffineMap(operator, offset=0.0)
    positions = operator.shape[0] / len(layer.bias)
    return AffineMap(operator, math.sqrt(positions) * float(layer.bias.detach().cdouble().norm()))


@_rule("Abs", "AmplitudeTanh", "CReLU", "SplitTanh")
def _contraction(layer: Any, x: Tensor) -> Statement:
    return FixedMap(1.0, offset=0.0)


@_rule("Dropout", "Dropout{}d")
def _dropout(layer: Any, x: Tensor) -> Statement:
    if layer.training and layer.p:
        raise NoRuleError("the module keeps it in training mode, where it is random")
    return FixedMap(1.0, offset=0.0)


@_rule("Cardioid")
def _cardioid(layer: Any, x: Tensor) -> Statement:
    """In the polar frame its Jacobian is [[a, a′], [0, a]] for a = (1 + cos θ)/2."""
    return FixedMap(1.067, offset=0.0)


@_rule("ZReLU")
def _zrelu(layer: Any, x: Tensor) -> Statement:
    return discontinuous("CReLU")


@_rule("ModReLU")
def _modrelu(layer: Any, x: Tensor) -> Statement:
    if (layer.bias <= 0).all():
        return FixedMap(1.0, offset=0.0)
    return discontinuous("CReLU, or a ModReLU whose bias is at most 0,")


@_rule("AmplitudePhase")
def _amplitude_phase(layer: Any, x: Tensor) -> Statement:
    """f(|z|)·e^{iθ} stretches by f′ along the radius and by f(r)/r around it."""
    if layer.phase is not None:
        raise NoRuleError("a function of the phase may jump at ±π")
    amplitude, zeros = _Calling(layer.amplitude), torch.zeros_like(x.abs())
    inner = analyze(amplitude, zeros)
    if inner.layers:
        raise NoRuleError("its amplitude function has weights")
    if amplitude(zeros).any():
        return discontinuous("an amplitude function that is 0 at 0")
    # Otherwise f may be far from 0 where |z| is near it, and there the phase turns without limit.
    calls = trace(amplitude, zeros).calls
    mixing = [call.name for call in calls if call.name not in ENTRYWISE]
    if mixing and math.isfinite(inner.lipschitz):
        raise NoRuleError(f"'{mixing[0]}' in its amplitude function may mix entries")
    return FixedMap(inner.lipschitz, offset=0.0, learned=any(call.constants for call in calls))


class _Calling(torch.nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


@_rule("MaxPool{}d")
def _modulus_pool(layer: Any, x: Tensor) -> Statement:
    """The window (1 ± ε, i) jumps by √2."""
    if math.prod(torch.as_tensor(layer.kernel_size).flatten().tolist()) == 1:
        return FixedMap(1.0, offset=0.0)
    dims = layer.dimensions
    return discontinuous(f"SplitMaxPool{dims}d or AvgPool{dims}d")


@_rule("SplitMaxPool{}d")
def _split_pool(layer: Any, x: Tensor) -> Statement:
    gain = max_pool_gain(layer.dimensions, layer.kernel_size, layer.stride, layer.dilation)
    return FixedMap(gain, offset=0.0)


@_rule("AvgPool{}d", "AdaptiveAvgPool{}d", "Upsample")
def _average(layer: Any, x: Tensor) -> Statement:
    if getattr(layer, "mode", None) in ("bicubic", "lanczos"):
        raise NoRuleError("this mode has negative weights")
    return FixedMap(averaging_gain(layer.forward, x)[0], offset=0.0)


@_rule("BatchNorm{}d")
def _batch_norm(layer: Any, x: Tensor) -> Statement:
    """A real 2×2 matrix on each entry's parts, so it counts as a real layer of twice the width."""
    if layer.training or layer.running_var is None:
        raise NoRuleError("it uses each batch's own statistics; keep running statistics")
    blocks = whitening_matrix(layer.running_var.double(), layer.eps)
    blocks = blocks if layer.weight is None else layer.weight.double() @ blocks
    return blockwise(blocks, 2 * math.ceil(x.numel() / SAMPLES))


@_rule("GroupNorm", "LayerNorm")
def _whitening(layer: Any, x: Tensor) -> Statement:
    """Whitening takes each singular value σ to σ/√(σ²/n + ε), which is steepest at 0."""
    sizes = None if layer.weight is None else torch.linalg.matrix_norm(layer.weight.double(), 2)
    return normalization_gain(sizes, layer.eps)


@_rule("RMSNorm")
def _rms_norm(layer: Any, x: Tensor) -> Statement:
    return normalization_gain(
        layer.weight, torch.finfo(x.dtype).eps if layer.eps is None else layer.eps
    )


@_rule("GRU", "LSTM", "MultiheadAttention")
def _gated(layer: Any, x: Tensor) -> Statement:
    raise NoRuleError("it multiplies values that depend on the input, and so has no global one")


@register(PairedPhasors)
def _phasors(layer: PairedPhasors, x: Tensor) -> Statement:
    angles = x.shape[layer.dim]
    return FixedMap(1 / math.sqrt(angles), output_norm=math.sqrt(x.numel() / SAMPLES / angles))
