"""Upsampling."""

import torch
from torch import Tensor

from argand.nn.parts import channelwise


class Upsample(torch.nn.Upsample):
    """Interpolates both parts of `(N, C, ...)`, in any mode of `torch.nn.Upsample`."""

    def forward(self, input: Tensor) -> Tensor:
        return channelwise(super().forward, input)
