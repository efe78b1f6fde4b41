"""A linear map and its adjoint, applied with no matrix."""

import torch
from torch import Tensor
from torch.nn import functional as F

from argand.nn.parts import real_matrix, to_parts
from argand.norms.linear import LinearMap

_CONVOLVE = F.conv1d, F.conv2d, F.conv3d
_SPREAD = F.conv_transpose1d, F.conv_transpose2d, F.conv_transpose3d


class Action:
    """One copy of a map's convolution, never transposed, in real arithmetic of one `dtype`.

    Signals have the map's `signal_shape`, and are fastest with their channels innermost.
    """

    def __init__(self, operator: LinearMap, dtype: torch.dtype) -> None:
        self.axes, self.groups = operator.axes, len(operator.kernel)
        weight = operator.kernel.flatten(0, 1)
        weight = (real_matrix(to_parts(weight)) if weight.is_complex() else weight).to(dtype)
        self.weight = weight.movedim(1, -1).contiguous().movedim(-1, 1)
        self.stride = [axis.stride for axis in self.axes]
        self.dilation = [axis.dilation for axis in self.axes]
        self.index: Tensor | None = None
        if all(axis.is_symmetric for axis in self.axes):
            self.padding = [axis.before for axis in self.axes]
            self.unread = [axis.before - axis.after for axis in self.axes]
            return
        self.padding = self.unread = [0] * len(self.axes)
        positions, inside = torch.zeros((), dtype=torch.long), torch.ones((), dtype=torch.bool)
        for axis in self.axes:
            padded = torch.from_numpy(axis.padded())
            positions = positions[..., None] * axis.size + padded
            inside = inside[..., None] & (padded >= 0)
        # Where each padded position reads a flat signal that has one zero put before it.
        self.index = ((positions + 1) * inside).to(weight.device)

    def __call__(self, signal: Tensor) -> Tensor:
        if not self.axes:
            return (signal.reshape(self.groups, 1, -1) @ self._blocks().mT).view(1, -1)
        if self.index is not None:
            flat = F.pad(signal.movedim(1, -1).flatten(0, -2), (0, 0, 1, 0))
            signal = F.embedding(self.index, flat)[None].movedim(-1, 1)
        return _CONVOLVE[len(self.axes) - 1](
            signal, self.weight, None, self.stride, self.padding, self.dilation, self.groups
        )

    def adjoint(self, image: Tensor) -> Tensor:
        if not self.axes:
            return (image.reshape(self.groups, 1, -1) @ self._blocks()).view(1, -1)
        geometry = self.stride, self.padding, self.unread, self.groups, self.dilation
        signal = _SPREAD[len(self.axes) - 1](image, self.weight, None, *geometry)
        if self.index is None:
            return signal
        sizes = torch.Size(axis.size for axis in self.axes)
        flat = signal.new_zeros(sizes.numel() + 1, signal.shape[1])
        flat.index_add_(0, self.index.flatten(), signal.movedim(1, -1).flatten(0, -2))
        return flat[1:].view(1, *sizes, -1).movedim(-1, 1)

    def _blocks(self) -> Tensor:
        return self.weight.view(self.groups, -1, self.weight.shape[1])
