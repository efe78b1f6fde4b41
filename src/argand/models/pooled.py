"""The CosCNet of the convolutional estimators: one wide, pooled Φ and a linear readout."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from argand.nn.demodulator import Demodulator
from argand.nn.harmonic_bank import HarmonicBank
from argand.nn.spectral import real_channels

_VALUES_AT_ONCE = 1 << 20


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

    def bound_(self, statistics: Tensor) -> Tensor:
        """Turn the bank's statistics into the readout's features, in place."""
        return statistics.sub_(self.center).mul_(self.gain).tanh_()

    def forward(self, x: Tensor) -> Tensor:
        # In float64, so that a row's output does not depend on the rows beside it.
        weight, bias = self.readout.weight.double(), self.readout.bias.double()
        bank, pieces = self.bank.for_sizes(x.shape[2:]), x.split(self.rows_at_once(x))
        features = (self.bound_(bank(self.signals(piece))) for piece in pieces)
        return torch.cat([F.linear(piece.double(), weight, bias) for piece in features])

    def rows_at_once(self, x: Tensor) -> int:
        """An even number of rows of `x` whose signals and features stay in cache."""
        widest = max(len(self.center), 8 * len(self.bank.knees) * x.shape[2:].numel())
        return 2 * max(1, _VALUES_AT_ONCE // (2 * widest))
