"""A nonlinear filter for complex series, whose gain depends on their envelope."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

import argand.nn
from argand.nn.parameters import ComplexModule
from argand.nn.spectral import SpectralKernelConv1d, real_channels


class EnvelopeFilter(ComplexModule):
    """y = L∗x + B∗(z · VΦ(|z|)), where z = A∗x and A, B and L are banks of complex filters.

    Maps complex `(N, in_channels, length)` to `(N, out_channels, length)`. An output sample depends
    on `memory` input samples on each side, taken as 0 beyond the ends. Φ sees moduli alone and no
    filter has a bias, so turning the input's phase turns the output's by the same angle.
    """

    def __init__(
        self,
        in_channels: int = 1,
        out_channels: int = 1,
        *,
        memory: int = 48,
        filters: int = 12,
        features: int = 8,
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "in_channels": in_channels,
            "out_channels": out_channels,
            "memory": memory,
            "filters": filters,
            "features": features,
        }
        self.memory = memory
        self.unpadded = _Unpadded(in_channels, out_channels, memory, filters, features)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.unpadded(F.pad(x, (self.memory, self.memory)))
        return y


class _Unpadded(nn.Module):
    """Gives only the samples that have their whole context."""

    def __init__(self, inputs: int, outputs: int, memory: int, filters: int, features: int) -> None:
        super().__init__()
        reach = memory // 2
        self.before = argand.nn.Conv1d(inputs, filters, 2 * reach + 1, bias=False)
        self.kernel_map = SpectralKernelConv1d(filters, features, 1, bias=True)
        self.gain = nn.Conv1d(2 * features, 2 * filters, 1)
        self.after = argand.nn.Conv1d(filters, outputs, 2 * (memory - reach) + 1, bias=False)
        self.linear = argand.nn.Conv1d(inputs, outputs, 2 * memory + 1, bias=False)
        # Each filter starts near a plain delay of one channel, as in a memory polynomial.
        index = torch.arange(filters)
        with torch.no_grad():
            self.before.weight.mul_(0.2)
            self.before.weight[
                index, index % inputs, reach + (2 * index - filters) * reach // (2 * filters)
            ] += 1
            self.after.weight.mul_(0.3)
            self.linear.weight.zero_()

    def forward(self, x: Tensor) -> Tensor:
        z = self.before(x)
        envelope = (z.real.square() + z.imag.square() + 1e-6).sqrt()  # smooth at 0
        gain = self.gain(real_channels(self.kernel_map(envelope), 1))
        y: Tensor = self.linear(x) + self.after(z * torch.complex(*gain.chunk(2, 1)))
        return y
