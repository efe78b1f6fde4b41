"""A complex convolution as real ones, for any device, precision, geometry and tracer."""

import torch
from torch import Tensor

from argand.nn.conv.geometry import Geometry
from argand.nn.parts import from_parts, to_parts


def convolve(input: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
    real, imag = weight.unbind(-1)
    outputs = 2 if geometry.transposed else 1
    if input.is_complex():
        input = to_parts(input).movedim(-1, 2).flatten(1, 2)
        if geometry.transposed:
            imag = -imag
        rows = torch.stack([real, -imag], 2), torch.stack([imag, real], 2)
        weight = torch.stack(rows, 1).flatten(2, 3).flatten(0, 1)
    else:
        weight = weight.movedim(-1, outputs).flatten(outputs - 1, outputs)
    output = torch.convolution(input, weight, None if bias is None else bias.flatten(), *geometry)
    return from_parts(output.unflatten(1, (-1, 2)).movedim(2, -1))
