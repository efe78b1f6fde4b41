"""Upsampling."""

import math

import torch
from torch import Tensor

from argand.nn.parts import channelwise, to_complex
from argand.nn.windows import axes_of, resample

# For each mode that has a kernel, and each number of axes, the mode along one axis.
_ALONG_AN_AXIS = {("linear", 3): "linear", ("bilinear", 4): "linear", ("trilinear", 5): "linear"}
_ALONG_AN_AXIS |= {(mode, n): mode for mode in ("nearest", "nearest-exact") for n in (3, 4, 5)}


class Upsample(torch.nn.Upsample):
    """Interpolates both parts of `(N, C, ...)`, in any mode of `torch.nn.Upsample`."""

    def forward(self, input: Tensor) -> Tensor:
        z, mode = to_complex(input), _ALONG_AN_AXIS.get((self.mode, input.dim()))
        if mode is None or torch.compiler.is_compiling():
            return channelwise(super().forward, z)
        settings = mode, self.align_corners, self.recompute_scale_factor
        axes = axes_of(z, self.size, self.scale_factor, *settings)
        outputs = [count or size * (factor or 0) for size, count, factor, *_ in axes]
        if mode == "nearest" and any(count % 1 for count in outputs):
            # Where a size is rounded, torch reads other entries of an image than of a series.
            return channelwise(super().forward, z)
        taps = math.prod(outputs) * (2 ** len(axes) if mode == "linear" else 1)
        return resample(super().forward, z, "interpolation", axes, taps)
