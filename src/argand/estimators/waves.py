"""A CosNet with no phase layers as a plain sum of waves, so that such networks can be added."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from argand.estimators.ridge import Ridge, fit_ridge
from argand.models.cosnet import CosNet
from argand.models.scaled import Scaled

LEARNED = 64  # the features of a network whose frequencies are trained
GAIN = 3.0  # on its output, so that one learning rate suits the frequencies and the readout


@dataclass(frozen=True)
class Waves:
    """x ↦ Σⱼ aⱼ(cos uⱼ + cos u′ⱼ) + bⱼ(sin uⱼ + sin u′ⱼ) + intercept, for real x."""

    frequencies: Tensor  # (2, M, columns): those of u, then of u′
    phases: Tensor  # (2, M)
    weights: Tensor  # (outputs, 2, M): a, then b
    intercept: Tensor  # (outputs,)

    @classmethod
    def of(cls, network: nn.Module) -> Self:
        """From a `CosNet`, or from what `trainable` gave."""
        scales, gain = torch.ones(()), 1.0
        if isinstance(network, Scaled):
            scales, gain = network.scale, GAIN
            network = network.network
        assert isinstance(network, CosNet)
        first, readout = network.kernel_map.frequencies, network.readout
        assert first.bias is not None
        weights = readout.weight.detach().unflatten(1, (2, -1))
        return cls(
            first.weight.detach().unflatten(0, (2, -1)) / scales,
            first.bias.detach().unflatten(0, (2, -1)),
            weights * gain / math.sqrt(4 * weights.shape[-1]),
            readout.bias.detach() * gain,
        )

    def __add__(self, other: "Waves") -> "Waves":
        return Waves(
            torch.cat([self.frequencies, other.frequencies], 1),
            torch.cat([self.phases, other.phases], 1),
            torch.cat([self.weights, other.weights], 2),
            self.intercept + other.intercept,
        )

    def __rmul__(self, factor: float) -> "Waves":
        return Waves(self.frequencies, self.phases, factor * self.weights, factor * self.intercept)

    @torch.no_grad()
    def network(self, complex_input: bool) -> CosNet:
        """In float64, where a row's prediction does not depend on the batch that it comes in."""
        _, count, columns = self.frequencies.shape
        network = CosNet(
            columns // (1 + complex_input),
            len(self.intercept),
            (count,),
            complex_input=complex_input,
            bias=True,
        ).to(self.weights.device, torch.float64)
        network.load_state_dict(
            {
                "kernel_map.frequencies.weight": self.frequencies.flatten(0, 1),
                "kernel_map.frequencies.bias": self.phases.flatten(),
                "readout.weight": self.weights.flatten(1).double() * math.sqrt(4 * count),
                "readout.bias": self.intercept,
            }
        )
        return network


def solve_waves(
    frequencies: Tensor, amplitudes: Tensor, noise: float, x: Tensor, targets: Tensor
) -> tuple[Waves, Ridge]:
    """The posterior mean, when each wave's weights are normal with its amplitude as deviation.

    Here Ω′ = Ω, so each feature of Φ is one wave.
    """
    # Single precision is twice as fast, and enough while the noise outweighs its rounding.
    dtype = torch.float32 if noise > 5e-7 * len(x) * amplitudes.square().sum() else torch.float64

    def features(rows: Tensor) -> Tensor:
        angles = x[rows] @ frequencies.T
        return torch.stack([angles.cos(), angles.sin()], 1).mul_(amplitudes).flatten(1).to(dtype)

    signal = float(features(torch.randperm(len(x))[:256]).var(0, correction=0).sum()) or 1.0
    ridge = fit_ridge(features, targets, [noise / signal * factor for factor in (0.3, 1, 3)])
    pair = frequencies.expand(2, -1, -1)
    weights = ridge.weight.unflatten(1, (2, -1)) * amplitudes / 2
    return Waves(pair, pair.new_zeros(pair.shape[:2]), weights, ridge.bias), ridge


def trainable(relevance: Tensor, outputs: int) -> Scaled:
    """A narrow CosNet that starts at 0, and learns faster along columns of higher `relevance`."""
    columns = len(relevance)
    # Adam moves every entry of Ω alike, so wide rows are shrunk to keep the angles' steps small.
    stretch = relevance / relevance.norm() * math.sqrt(min(columns, 8))
    network = CosNet(columns, outputs, (LEARNED,), bias=True, deviation=0.5 / float(stretch.norm()))
    for parameter in network.readout.parameters():
        nn.init.zeros_(parameter)
    module = Scaled(network, (columns,), (columns,), outputs)
    module.scale.copy_(1 / stretch)
    module.output_scale.fill_(GAIN)
    return module
