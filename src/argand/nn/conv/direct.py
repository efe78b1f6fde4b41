"""A complex convolution as real ones, for any device, precision and geometry."""

import torch
from torch import Tensor

from argand.nn.conv.geometry import Geometry
from argand.nn.parts import from_interleaved, is_channels_last, real_matrix, to_interleaved


def three_products(
    input: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry
) -> Tensor:
    """torch's own: three real convolutions on the separated parts, by Gauss's trick."""
    offset = None if bias is None else torch.view_as_complex(bias)
    options = geometry._asdict()
    if not options.pop("transposed"):
        del options["output_padding"]
    name = f"conv{'_transpose' * geometry.transposed}{input.dim() - 2}d"
    output: Tensor = getattr(torch, name)(input, torch.view_as_complex(weight), offset, **options)
    return output


def interleaved(input: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
    """One real convolution: with channels last, the two parts are just neighbouring channels."""
    x = input.movedim(1, -1).contiguous()
    if not input.is_complex():
        outputs = int(geometry.transposed)
        matrix = weight.movedim(-1, outputs + 1).flatten(outputs, outputs + 1)
    elif geometry.transposed:
        x, matrix = to_interleaved(x), real_matrix(weight.transpose(0, 1)).transpose(0, 1)
    else:
        x, matrix = to_interleaved(x), real_matrix(weight)
    offset = None if bias is None else bias.flatten()
    if input.dim() == 3:  # as an image, since torch would copy a series out of this layout
        x, matrix = x.unsqueeze(1), matrix.unsqueeze(2)
        geometry = geometry.with_leading_axis()
    y = torch.convolution(x.movedim(-1, 1), matrix, offset, *geometry).movedim(1, -1)
    output = from_interleaved(y.squeeze(1) if input.dim() == 3 else y).movedim(-1, 1)
    return output if is_channels_last(input) else output.contiguous()
