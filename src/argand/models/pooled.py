"""The CosCNet of the convolutional estimators: one wide, pooled Φ and a linear readout."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from argand.nn.demodulator import Demodulator
from argand.nn.harmonic_bank import HarmonicBank
from argand.nn.kernels.harmonics import FILTERS, STATISTICS, TAPS
from argand.nn.spectral import real_channels


class PooledCosCNet(nn.Module):
    """`(N, in_channels, *sizes)` to real `(N, outputs)`, for series or images of any size.

    A `HarmonicBank` gives the statistics of each filter, tanh bounds each once it is standardised,
    and the readout is linear. Complex input becomes that many `demodulated` real channels that
    ignore the carrier phase or, if there are none, its two parts.
    """

    center: Tensor
    gain: Tensor

    def __init__(
        self,
        in_channels: int,
        outputs: int,
        groups: int = 40,
        dims: int = 1,
        *,
        complex_input: bool = False,
        demodulated: int = 0,
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "in_channels": in_channels,
            "outputs": outputs,
            "groups": groups,
            "dims": dims,
            "complex_input": complex_input,
            "demodulated": demodulated,
        }
        self.demodulator = Demodulator(in_channels, demodulated, dims) if demodulated else None
        self.bank = HarmonicBank(demodulated or in_channels * (1 + complex_input), groups, dims)
        self.register_buffer("center", torch.zeros(self.bank.out_features))
        self.register_buffer("gain", torch.ones(self.bank.out_features))
        self.readout = nn.Linear(self.bank.out_features, outputs)

    def signals(self, x: Tensor) -> Tensor:
        """The real channels that the bank reads."""
        if self.demodulator is not None:
            signals: Tensor = self.demodulator(x)
            return signals
        # A gap may be NaN in its real part alone.
        return real_channels(x + 0 * x if x.is_complex() else x, 1)

    def bounded(self, statistics: Tensor) -> Tensor:
        """The readout's features, from the bank's statistics."""
        return (statistics - self.center).mul_(self.gain).tanh_()

    def forward(self, x: Tensor) -> Tensor:
        features = self.bounded(self.bank(self.signals(x)))
        # In float64, so that a row's output does not depend on the rows beside it.
        return F.linear(features.double(), self.readout.weight.double(), self.readout.bias.double())

    @torch.no_grad()
    def frequency_profile(self, points: int = 256) -> tuple[Tensor, Tensor] | None:
        """Frequencies in cycles per sample, and the share of the readout that rests on each.

        Each filter's power spectrum counts with the squared readout weights of its statistics.
        Where a group reads an envelope, the frequency is that of the envelope. Images give None.
        """
        bank = self.bank
        if bank.dims != 1:
            return None
        frequency = (torch.arange(points, dtype=torch.float64) + 0.5) / (2 * points)
        turn = 2 * torch.pi * frequency
        dilation = bank.dilations.cpu()[:, None]
        delays = torch.exp(-1j * (dilation * turn)[:, :, None] * torch.arange(TAPS))
        box = (dilation * turn / 2).sin() / (turn / 2).sin()
        step = torch.where(bank.views.cpu()[:, None] == 1, (turn / 2).sin(), 1)
        power = ((delays @ bank.frequencies.cpu().to(delays)).abs() * (box * step)[..., None]) ** 2
        reliance = self.readout.weight.square().sum(0).view(-1, STATISTICS, FILTERS).sum(1).cpu()
        profile = (F.normalize(power, p=1, dim=1) * reliance[:, None]).sum((0, 2))
        return frequency, F.normalize(profile, p=1, dim=0)
