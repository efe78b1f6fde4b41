"""Reads the linear map off a layer, or off the arguments of a convolution."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from argand import nn
from argand.errors import InputError
from argand.nn.windows import Size, per_axis
from argand.norms.axis import Axis
from argand.norms.linear import LinearMap

_SHARED_NAMES = ["Linear", *(f"{kind}{n}d" for kind in ("Conv", "ConvTranspose") for n in "123")]
_LINEAR_FORWARDS = {
    *(getattr(library, name).forward for library in (nn, torch.nn) for name in _SHARED_NAMES),
    *(layer.forward for layer in (nn.PhaseLinear, nn.PhaseConv1d, nn.PhaseConv2d)),
    *(getattr(torch.nn, name)._conv_forward for name in _SHARED_NAMES[1:]),
}


def linear_map(layer: torch.nn.Module | Tensor, input_shape: Size | None = None) -> LinearMap:
    """The linear part of a layer, or a matrix `(out, in)`, on one sample of `input_shape`.

    A convolution needs `(channels, *sizes)`, and a linear layer `(*, in_features)` or nothing.
    """
    shape = () if input_shape is None else tuple(np.atleast_1d(input_shape).tolist())
    if isinstance(layer, Tensor):
        return _matrix(layer, shape)
    if not is_linear(layer):
        raise InputError(
            f"Expected a linear, convolution or transposed convolution layer of argand.nn or "
            f"torch.nn, with its own forward; got {type(layer).__name__}. "
            f"Use argand.analyze for any other module."
        )
    if hasattr(layer, "in_features"):
        return _matrix(_current_weight(layer), shape)
    return convolution(_current_weight(layer), shape, **geometry(layer))


def _current_weight(layer: Any) -> Tensor:
    """The weight in eval mode. Where a hook of torch's sets it, `weight` is the last call's."""
    setters = BasePruningMethod, SpectralNorm, WeightNorm
    if hooks := [hook for hook in layer._forward_pre_hooks.values() if isinstance(hook, setters)]:
        layer = copy.copy(layer)
        layer.training = False
        for hook in hooks:
            hook(layer, ())
    # In training mode a parametrisation may be random, or take a step of power iteration.
    training = [part for part in layer.modules() if part.training]
    try:
        for part in training:
            part.training = False
        weight: Tensor = layer.weight
    finally:
        for part in training:
            part.training = True
    return weight


def geometry(layer: Any) -> dict[str, Any]:
    """A convolution layer's arguments for `convolution`."""
    shared = {name: getattr(layer, name) for name in ("stride", "padding", "dilation", "groups")}
    extra = layer.output_padding if layer.transposed else None
    return shared | {"mode": layer.padding_mode, "output_padding": extra}


def is_linear(layer: torch.nn.Module) -> bool:
    """Whether `layer` is known to compute Wx + b. A subclass's own `forward` may do anything."""
    # torch's convolutions leave their work to a second method, which subclasses override too.
    methods = [
        getattr(layer, name) for name in ("forward", "_conv_forward") if hasattr(layer, name)
    ]
    return bool(methods) and all(getattr(m, "__func__", m) in _LINEAR_FORWARDS for m in methods)


def convolution(
    weight: Tensor,
    shape: Sequence[int],
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
    mode: str = "zeros",
    output_padding: Size | None = None,
) -> LinearMap:
    """A convolution with torch's arguments. Any `output_padding` makes it a transposed one."""
    dims, transposed = weight.dim() - 2, output_padding is not None
    channels = weight.shape[0] if transposed else weight.shape[1] * groups
    if len(shape) != dims + 1 or shape[0] != channels or min(shape) < 1:
        raise InputError(
            f"input_shape is that of one sample, with no batch axis: {channels} channels, then "
            f"{dims} positive sizes. Got {tuple(shape)}."
        )

    kernel, axes = weight.unflatten(0, (groups, -1)), []
    for dim, size in enumerate(shape[1:]):
        taps = weight.shape[2 + dim]
        step, gap = per_axis(stride, dims)[dim], per_axis(dilation, dims)[dim]
        extent = gap * (taps - 1)
        if isinstance(padding, str):
            total = extent if padding == "same" else 0
        else:
            total = 2 * per_axis(padding, dims)[dim]
        outputs = (size + total - extent - 1) // step + 1
        if output_padding is not None:
            extra = per_axis(output_padding, dims)[dim]
            size, outputs = (size - 1) * step - total + extent + extra + 1, size
        widest = {"reflect": size - 1, "circular": size}.get(mode, math.inf)
        if min(size, outputs) < 1 or total - total // 2 > widest:
            raise InputError(
                f"An input of shape {tuple(shape)} is too small for this layer's kernel of "
                f"{tuple(weight.shape[2:])} and its padding of {padding}."
            )
        axis = Axis(size, outputs, taps, step, gap, total // 2, mode)
        # On a small input, outer taps may only ever meet zeros.
        used = np.flatnonzero(axis.sources().max(axis=0) >= 0)
        first, count = (int(used[0]), int(used[-1] - used[0]) + 1) if used.size else (0, taps)
        kernel = kernel.narrow(3 + dim, first, count)
        axes.append(Axis(size, outputs, count, step, gap, total // 2 - first * gap, mode))
    return LinearMap(kernel, tuple(axes), transposed)


def _matrix(weight: Tensor, shape: tuple[int, ...]) -> LinearMap:
    if weight.dim() != 2:
        raise InputError(f"Expected a layer or a matrix; got a tensor of shape {weight.shape}.")
    if shape and (shape[-1] != weight.shape[1] or min(shape) < 1):
        raise InputError(
            f"input_shape must end in this layer's {weight.shape[1]} input features; got {shape}."
        )
    return LinearMap(weight[None], copies=math.prod(shape[:-1]))
