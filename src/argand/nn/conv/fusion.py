"""Runs a convolution, CReLU and a max-pool as one step, which never stores the full-size map."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from torch import Tensor
from torch.nn import Module, Sequential
from torch.nn.modules import module as torch_module

from argand import nn
from argand.nn.conv.choice import Pooling, convolve
from argand.nn.kernels.dispatch import use_kernels
from argand.nn.windows import per_axis

_KINDS: dict[tuple[type, ...], Literal["modulus", "split"]] = {
    (nn.Conv1d, nn.CReLU, nn.MaxPool1d): "modulus",
    (nn.Conv2d, nn.CReLU, nn.MaxPool2d): "modulus",
    (nn.Conv3d, nn.CReLU, nn.MaxPool3d): "modulus",
    (nn.Conv1d, nn.CReLU, nn.SplitMaxPool1d): "split",
    (nn.Conv2d, nn.CReLU, nn.SplitMaxPool2d): "split",
    (nn.Conv3d, nn.CReLU, nn.SplitMaxPool3d): "split",
}
_HOOKS = "_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks"


def run_fused(layers: Sequential, input: Tensor) -> Tensor:
    """`layers(input)`. Where a tracer or a hook is watching, each layer is called in turn."""
    rest: list[Any] = list(layers)
    if not use_kernels(input) or _hooked(layers):
        output: Tensor = layers(input)
        return output
    while rest:
        if pooling := _pooling(rest[:3]):
            conv, _, _, *rest = rest
            batch, geometry = conv.prepare(input)
            output = convolve(batch, conv.weight_parts, conv.bias_parts, geometry, pooling)
            input = output if input.dim() == batch.dim() else output.squeeze(0)
        else:
            input = rest.pop(0)(input)
    return input


def _pooling(layers: Sequence[Any]) -> Pooling | None:
    """What these layers do after their convolution, if it can join it."""
    kind = _KINDS.get(tuple(map(type, layers)))
    if kind is None:
        return None
    conv, _, pool = layers
    window = per_axis(pool.kernel_size, conv.dimensions)
    plain = (
        per_axis(pool.stride, conv.dimensions) == window
        and (pool.padding, pool.dilation, pool.ceil_mode) == (0, 1, False)
        and not pool.return_indices
        and max(*conv.stride, *conv.dilation) == 1
    )
    return Pooling(window, kind, partial(pool, rectify=True)) if plain else None


def _hooked(layers: Module) -> bool:
    return any(
        getattr(torch_module, f"_global{hooks}")
        or any(getattr(layer, hooks) for layer in (layers, *layers.children()))
        for hooks in _HOOKS
    )
