"""Chooses a convolution's algorithm by estimates of its cost. Nothing is timed, so runs repeat."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import torch
from torch import Tensor

from argand.errors import InputError
from argand.nn.conv import direct
from argand.nn.conv.geometry import Geometry
from argand.nn.kernels.dispatch import accelerated, use_kernels
from argand.nn.linear import is_autocast
from argand.nn.parts import to_complex

if TYPE_CHECKING:
    from argand.nn.conv.tiling import Tiling

# What it costs to set up the Fourier kernels. Work below this never loads Numba.
_SETUP_NANOSECONDS = 2e5
_FEWEST_DEPTHWISE = 1 << 14  # input values that are worth loading Numba for
_SHORTEST_CHANNEL = 128  # outputs, below which the depthwise loops are mostly overhead
# Products for each entry read or written, beyond which saving one in four pays for more copies.
_ARITHMETIC_BOUND = 200


class Pooling(NamedTuple):
    """CReLU, and then a max-pool over windows that tile the output."""

    window: tuple[int, ...]
    kind: Literal["modulus", "split"]
    definition: Callable[[Tensor], Tensor]


class _Work(NamedTuple):
    channels: tuple[int, int]  # in and out, of one group
    output_size: tuple[int, ...]
    pairings: int  # how often a group's channels are all multiplied with each other
    entries: int  # of the input and the output

    @classmethod
    def of(cls, input: Tensor, weight: Tensor, geometry: Geometry) -> "_Work":
        samples, _, *size = input.shape
        rows, columns, *kernel_size, _ = weight.shape
        inputs, outputs = columns, rows // geometry.groups
        output_size = geometry.output_size(size, kernel_size)
        if geometry.transposed:
            inputs, outputs = outputs, inputs
        places = samples * geometry.groups * math.prod(size if geometry.transposed else output_size)
        entries = input.numel() + samples * geometry.groups * outputs * math.prod(output_size)
        return cls((inputs, outputs), output_size, places * math.prod(kernel_size), entries)


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    geometry: Geometry,
    pooling: Pooling | None = None,
) -> Tensor:
    """Convolve a real or complex batch. `weight` and `bias` hold parts on their last axis."""
    if pooling is None and torch.compiler.is_compiling():  # real operations, whatever the sizes
        return direct.interleaved(input, weight, bias, geometry)

    work = _Work.of(input, weight, geometry)
    if min(work.output_size) < 1:
        raise InputError(
            f"An input of size {tuple(input.shape[2:])} is too small for a filter that spans "
            f"{geometry.spans(weight.shape[2:-1])}, with padding {geometry.padding}"
        )
    separate = _prefers_three_products(input, weight, work)

    def definition(input: Tensor, weight: Tensor, bias: Tensor | None, *_: Tensor) -> tuple[Tensor]:
        algorithm = direct.three_products if separate else direct.interleaved
        output = algorithm(input, weight, bias, geometry)
        return (output if pooling is None else pooling.definition(output),)

    if pooling is None and _suits_depthwise(input, weight, bias, geometry):
        from argand.nn.conv import depthwise

        offset = weight.new_zeros(len(weight), 2) if bias is None else bias
        kernel = partial(depthwise.convolve, geometry=geometry)
        return accelerated(definition, kernel, to_complex(input), weight, offset)[0]

    window = pooling.window if pooling else (1,) * len(work.output_size)
    tiling = _faster_tiling(input, weight, bias, geometry, work, window)
    if tiling is not None:
        from argand.nn.conv.fourier import FourierConvolution

        fourier = FourierConvolution(tiling, pooling.kind if pooling else None)
        inputs = [input, weight, weight.new_zeros(work.channels[1], 2) if bias is None else bias]
        if pooling and torch.is_grad_enabled():
            inputs.append(fourier.winners())
        (output,) = accelerated(definition, fourier.forward, *inputs)
        if fourier.finite:  # or a transform has spread NaN beyond the filter's reach
            return output
    return definition(input, weight, bias)[0]


def _prefers_three_products(input: Tensor, weight: Tensor, work: _Work) -> bool:
    if not input.is_complex() or is_autocast(input):
        return False
    return (
        not input.is_cpu
        or input.dtype == torch.complex128  # which has no fast kernel with channels last
        or work.pairings * math.prod(work.channels) > _ARITHMETIC_BOUND * work.entries
        or weight.numel() > 2 * work.entries  # interleaving would double the filters
        or (work.channels[0] == 1 < input.shape[1])  # torch has a kernel for depthwise filters
    )


def _suits_depthwise(
    input: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry
) -> bool:
    return (
        geometry.groups == input.shape[1] > 1
        and not geometry.transposed
        and math.prod(geometry.stride) <= 4  # the kernel works out the places between outputs too
        and input.numel() >= _FEWEST_DEPTHWISE
        and input.shape[2:].numel() >= _SHORTEST_CHANNEL * math.prod(geometry.stride)
        and math.prod(n + 2 * p for n, p in zip(input.shape[2:], geometry.padding, strict=True))
        < 2**32
        and weight.shape[1] == 1
        and len(weight) % geometry.groups == 0
        and _kernels_take(input, weight, bias, len(weight))
    )


def _kernels_take(input: Tensor, weight: Tensor, bias: Tensor | None, outputs: int) -> bool:
    """They check no index, so tensors that do not match are left for torch to refuse."""
    return (
        input.dtype.to_real() == weight.dtype
        and weight.dim() == input.dim() + 1
        and (bias is None or (bias.shape, bias.dtype) == ((outputs, 2), weight.dtype))
        and not is_autocast(input)
        and use_kernels(input, weight)
    )


def _faster_tiling(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    geometry: Geometry,
    work: _Work,
    window: tuple[int, ...],
) -> "Tiling | None":
    """The best tiling, if the Fourier kernels apply and should beat a direct convolution."""
    inputs, outputs = work.channels
    product = 0.035 if input.is_complex() else 0.02
    # Narrow layers leave part of each register idle.
    nanoseconds = product * work.pairings * (inputs + 4) * (outputs + 4) + 2 * work.entries
    if not (
        nanoseconds > _SETUP_NANOSECONDS
        and geometry.groups == 1
        and weight.dtype == torch.float32
        and input.shape[1] == inputs
        and all(size >= least for size, least in zip(work.output_size, window, strict=True))
        and input.shape[2:].numel() + math.prod(work.output_size) < 2**31  # the tables' range
        and _kernels_take(input, weight, bias, outputs)
    ):
        return None

    from argand.nn.conv.tiling import best_tiling

    tiling = best_tiling(input.shape, outputs, weight.shape[2:-1], geometry, window)
    # The backward pass gives each thread whole samples.
    idle = max(torch.get_num_threads() / len(input), 1) if input.requires_grad else 1
    return tiling if tiling.nanoseconds * idle + _SETUP_NANOSECONDS < nanoseconds else None
