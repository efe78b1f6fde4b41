"""Chooses the algorithm for a convolution from its shapes alone, never by timing it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from argand.nn.conv import direct
from argand.nn.conv.geometry import Geometry
from argand.nn.kernels.dispatch import accelerated, use_kernels

# Smaller work is over before Numba has loaded, or has read its arguments.
_FEWEST_PRODUCTS = 1 << 21


class Pooling(NamedTuple):
    """CReLU, and then a max-pool over windows that tile the output."""

    window: tuple[int, ...]
    kind: Literal["modulus", "split"]
    definition: Callable[[Tensor], Tensor]


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    geometry: Geometry,
    pooling: Pooling | None = None,
) -> Tensor:
    """Convolve a real or complex batch. `weight` and `bias` hold parts on their last axis."""

    def definition(input: Tensor, weight: Tensor, bias: Tensor | None, *_: Tensor) -> Tensor:
        output = direct.convolve(input, weight, bias, geometry)
        return output if pooling is None else pooling.definition(output)

    if not _fourier_applies(input, weight, geometry):
        return definition(input, weight, bias)

    from argand.nn.conv.fourier import FourierConvolution
    from argand.nn.conv.tiling import best_tiling

    outputs = weight.shape[int(geometry.transposed)]
    window = pooling.window if pooling else (1,) * len(geometry.stride)
    tiling = best_tiling(input.shape, outputs, weight.shape[2:-1], geometry, window)
    fourier = FourierConvolution(tiling, pooling.kind if pooling else None)
    inputs = [input, weight, weight.new_zeros(outputs, 2) if bias is None else bias]
    if pooling and torch.is_grad_enabled():
        inputs.append(fourier.winners())
    (output,) = accelerated(lambda *given: (definition(*given),), fourier.forward, *inputs)
    # A transform spreads NaN over its whole tile, and not only where the filter meets it.
    return output if fourier.finite else definition(input, weight, bias)


def _fourier_applies(input: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    return (
        use_kernels(input, weight)
        and geometry.groups == 1
        and min(geometry.output_size(input.shape[2:], weight.shape[2:-1])) > 1
        and input.dtype.to_real() == weight.dtype == torch.float32
        and input.numel() // input.shape[1] * weight.numel() >= _FEWEST_PRODUCTS
    )
