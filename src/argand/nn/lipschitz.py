"""Spectral normalisation that holds a layer's whole operator to a norm of at most 1."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from argand.errors import InputError
from argand.norms import LinearMap, bracket, linear_map
from argand.norms.lanczos import stretch
from argand.norms.layers import convolution, geometry, is_linear
from argand.norms.symbol import ROUNDING, Symbol, survey

Layer = TypeVar("Layer", bound=torch.nn.Module)


def spectral_norm(layer: Layer, input_shape: Sequence[int] | None = None) -> Layer:
    """Divide the layer's weight by an upper bound on its operator norm, whenever it is used.

    It takes the layers that `argand.operator_norm` takes, and changes them in place through
    `torch.nn.utils.parametrize`. The norm is at most 1 at every step of training. Without
    `input_shape` that holds on inputs of every size. With it the bound is tighter on small inputs,
    and the layer refuses other sizes. Padding that copies entries needs it.

    >>> layer = spectral_norm(torch.nn.Conv2d(3, 8, 3, padding=1))
    """
    in_parts = hasattr(layer, "weight_parts")
    name = "weight_parts" if in_parts else "weight"
    is_stored = name in dict(layer.named_parameters()) or parametrize.is_parametrized(layer, name)
    if not (is_linear(layer) and is_stored):
        raise InputError(
            f"spectral_norm takes a linear, convolution or transposed convolution layer that "
            f"stores its weight; got {type(layer).__name__}."
        )
    if hasattr(layer, "in_features"):
        normalized = _Normalized(linear_map, in_parts, any_size=False)
    else:
        shape = _ample_shape(layer) if input_shape is None else tuple(input_shape)
        read = partial(convolution, shape=shape, **geometry(layer))
        normalized = _Normalized(read, in_parts, any_size=input_shape is None)
    parametrize.register_parametrization(layer, name, normalized)
    if input_shape is not None and not hasattr(layer, "in_features"):
        layer.register_forward_pre_hook(_ShapeCheck(tuple(input_shape)), with_kwargs=True)
    return layer


class _Normalized(torch.nn.Module):
    def __init__(self, read: Callable[[Tensor], LinearMap], in_parts: bool, any_size: bool) -> None:
        super().__init__()
        self.read, self.in_parts, self.any_size = read, in_parts, any_size
        # The last weight, its bound, and the frequency or signal at which its norm is reached.
        self.last: tuple[Tensor, float, Tensor] | None = None

    def forward(self, weight: Tensor) -> Tensor:
        wide = weight.to(torch.promote_types(weight.dtype, torch.float64))
        operator = self.read(torch.view_as_complex(wide) if self.in_parts else wide)
        bound, witness = self._bound(wide.detach(), operator)
        if bound == 0:
            return weight
        witness = witness.to(weight.device, torch.float64, copy=True)
        if self.any_size:
            reached = torch.linalg.matrix_norm(Symbol(operator)(witness[None]), 2).max()
        else:
            reached = stretch(operator, witness)
        # Rounding each entry of the result moves its norm by at most this fraction.
        _, outputs, inputs, *taps = operator.kernel.shape
        rounding = torch.finfo(weight.dtype).eps * math.sqrt(min(outputs, inputs)) * math.prod(taps)
        # The value is the bound's, and the gradient that of the norm which it bounds.
        scale = reached.detach() / reached / (bound * (1 + rounding))
        return torch.mul(wide, scale).to(weight.dtype)

    def _bound(self, weight: Tensor, operator: LinearMap) -> tuple[float, Tensor]:
        last = self.last
        if last is None or last[0].device != weight.device or not torch.equal(last[0], weight):
            if not weight.isfinite().all():
                return 0.0, weight
            if self.any_size:
                found = survey(operator.in_double(), any_size=True)
                bound, witness = found.bound * (1 + ROUNDING), found.peak
            else:
                norm, witness = bracket(operator)
                bound = norm.upper
            self.last = last = weight.clone(), bound, witness
        return last[1:]


def _ample_shape(layer: Any) -> tuple[int, ...]:
    """A shape on which every tap is used, for a layer whose norm has one bound for all sizes."""
    spans = [
        gap * (taps - 1) + 1 for gap, taps in zip(layer.dilation, layer.kernel_size, strict=True)
    ]
    margins = [0] * len(spans) if isinstance(layer.padding, str) else layer.padding
    sizes = (2 * sum(parts) for parts in zip(spans, margins, layer.stride, strict=True))
    shape = (layer.in_channels, *sizes)
    for axis in linear_map(layer, shape).axes:
        wraps_once = axis.mode == "circular" and axis.stride == 1 and axis.outputs <= axis.size
        if not (axis.mode == "zeros" or (axis.before == 0 and axis.after <= 0) or wraps_once):
            raise InputError(
                f"With this {axis.mode} padding the layer's norm depends on the size of its input. "
                f"Pass input_shape=(channels, *sizes) to spectral_norm."
            )
    return shape


@dataclass(frozen=True)
class _ShapeCheck:
    shape: tuple[int, ...]

    def __call__(
        self, layer: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        x, *others = [*args, *kwargs.values()]
        if others or x.shape[-len(self.shape) :] != self.shape:
            raise InputError(
                f"This {type(layer).__name__} is normalised for one input of shape (batch, "
                f"{', '.join(map(str, self.shape))}), with no output_size; got {tuple(x.shape)}."
            )
