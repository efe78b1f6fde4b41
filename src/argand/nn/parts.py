"""Moves between complex tensors and real views of their parts, with no copy where one can.

Layers compute on these real views. That reaches torch's fastest kernels, and it is what lets
a compiler fuse a network and ONNX, which has no complex arithmetic, express it.
"""

from collections.abc import Callable

import torch
from torch import Tensor


def to_complex(z: Tensor) -> Tensor:
    """`z` itself, or real input with an imaginary part of zero."""
    return z if z.is_complex() else from_parts(to_parts(z))


def to_parts(z: Tensor) -> Tensor:
    """The real `(..., 2)` view of `z`. Real input gets an imaginary part of zero.

    Its backward pass makes the gradient contiguous, so permute `z` into memory order first.
    """
    if z.is_complex():
        return torch.view_as_real(z.resolve_conj())
    if not z.is_floating_point():
        z = z.to(torch.get_default_dtype())
    return torch.stack((z, torch.zeros_like(z)), dim=-1)


def from_parts(parts: Tensor) -> Tensor:
    """The complex view of a real `(..., 2)` tensor, which is made contiguous."""
    if parts.dtype in (torch.float16, torch.bfloat16):  # from autocast
        parts = parts.float()
    return torch.view_as_complex(parts.contiguous())


def to_interleaved(z: Tensor) -> Tensor:
    """`(..., n)` complex as `(..., 2n)` real: re, im, re, im and so on."""
    return to_parts(z).flatten(-2)


def from_interleaved(x: Tensor) -> Tensor:
    """The inverse of `to_interleaved`."""
    return from_parts(x.unflatten(-1, (x.shape[-1] // 2, 2)))


def scale(z: Tensor, gain: Tensor) -> Tensor:
    """`z` times a real `gain`, which broadcasts against it."""
    if torch.compiler.is_compiling():
        return from_parts(to_parts(z) * gain.unsqueeze(-1))
    return z * gain


def real_matrix(weight_parts: Tensor) -> Tensor:
    """A complex `(out, in, ...)` weight as the real `(2·out, 2·in, ...)` on interleaved parts."""
    real, imag = weight_parts.unbind(-1)
    rows = torch.stack((real, -imag), dim=2), torch.stack((imag, real), dim=2)
    return torch.stack(rows, dim=1).flatten(2, 3).flatten(0, 1)


def is_channels_last(z: Tensor) -> bool:
    """Whether axis 1 of `(N, C, ...)` is the innermost in memory. Never so in a traced graph."""
    if torch.compiler.is_compiling():
        return False
    return z.dim() > 2 and z.shape[1] > 1 and z.stride(1) == 1 and not z.is_contiguous()


def memory_order(z: Tensor) -> list[int]:
    """The axes of `z`, from the outermost in memory to the innermost."""
    return sorted(range(z.dim()), key=z.stride, reverse=True)


def elementwise(function: Callable[[Tensor], Tensor], z: Tensor) -> Tensor:
    """Apply a function that ignores the order of axes to `z` as it lies in memory."""
    if torch.compiler.is_compiling() or z.is_contiguous():
        return function(z)
    order = memory_order(z)
    return function(z.permute(order)).permute([order.index(axis) for axis in range(z.dim())])


def channelwise(function: Callable[[Tensor], Tensor], z: Tensor) -> Tensor:
    """Apply a real function that treats all channels alike to both parts of `(N, C, ...)`."""
    if is_channels_last(z):
        result = function(to_interleaved(z.movedim(1, -1)).movedim(-1, 1))
        return from_interleaved(result.movedim(1, -1)).movedim(-1, 1)
    real, imag = to_parts(z).unbind(-1)
    return torch.complex(function(real), function(imag))
