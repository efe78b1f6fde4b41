"""The networks that Xue et al. compare CosNet with. Each maps real `(N, in)` to `(N, outputs)`."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

import argand.nn
from argand.nn import init
from argand.nn.spectral import real_channels


class CosineFeatures(nn.Module):
    """x ↦ √(2/D) · the mean over `terms` of cos(Ωx + b), with D = `width`.

    Each Ω is learned, and starts normal with this `deviation`. Each b is uniform on [0, 2π] and
    stays fixed; with `shared_phase` all terms use the same b.
    """

    phase: Tensor

    def __init__(
        self,
        in_features: int,
        width: int,
        deviation: float | None,
        terms: int = 1,
        shared_phase: bool = True,
    ) -> None:
        super().__init__()
        self.terms, self.width = terms, width
        self.frequencies = nn.Linear(in_features, terms * width, bias=False)
        nn.init.normal_(
            self.frequencies.weight, std=in_features**-0.5 if deviation is None else deviation
        )
        self.register_buffer("phase", 2 * math.pi * torch.rand(1 if shared_phase else terms, width))

    def forward(self, x: Tensor) -> Tensor:
        angles: Tensor = self.frequencies(x).unflatten(-1, (self.terms, self.width)) + self.phase
        return angles.cos().sum(-2) * (math.sqrt(2 / self.width) / self.terms)


class _Stack(nn.Module):
    terms: int

    def __init__(
        self,
        in_features: int,
        outputs: int,
        widths: Sequence[int] = (256, 64),
        *,
        deviation: float | None = None,
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "in_features": in_features,
            "outputs": outputs,
            "widths": list(widths),
            "deviation": deviation,
        }
        self.features = nn.Sequential()
        for depth, (fan_in, width) in enumerate(itertools.pairwise([in_features, *widths])):
            # One radian of response: standardised input has norm √fan-in, and features norm 1.
            scale = 1.0 if deviation is None and depth else deviation
            self.features.append(CosineFeatures(fan_in, width, scale, self.terms))
        self.readout = nn.Linear(widths[-1], outputs)

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.readout(self.features(x))
        return outputs


class SRFF(_Stack):
    """Stacked random Fourier features: layers √(2/D)·cos(Ωx + b), then a linear readout."""

    terms = 1


class DSKN(_Stack):
    """A deep spectral kernel network: layers (cos(Ωx + b) + cos(Ω′x + b))/√(2D), then a readout."""

    terms = 2


class ASKL(nn.Module):
    """Automated spectral kernel learning: φ(x) = (cos(Ωx + b) + cos(Ω′x + b′))/√(2D), then W.

    Train it with `penalty=model.penalty`.
    """

    def __init__(
        self,
        in_features: int,
        outputs: int,
        width: int = 256,
        *,
        deviation: float | None = None,
        trace_weight: float = 1e-3,
        feature_weight: float = 1e-3,
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "in_features": in_features,
            "outputs": outputs,
            "width": width,
            "deviation": deviation,
            "trace_weight": trace_weight,
            "feature_weight": feature_weight,
        }
        self.trace_weight, self.feature_weight = trace_weight, feature_weight
        self.features = CosineFeatures(in_features, width, deviation, 2, shared_phase=False)
        self.readout = nn.Linear(width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.readout(self.features(x))
        return outputs

    def penalty(self, x: Tensor) -> Tensor:
        """λ₁‖W‖_* + λ₂‖φ(X)‖_F on a batch, with λ₁ = `trace_weight` and λ₂ = `feature_weight`."""
        trace: Tensor = torch.linalg.matrix_norm(self.readout.weight, "nuc")
        size: Tensor = torch.linalg.vector_norm(self.features(x))
        return self.trace_weight * trace + self.feature_weight * size


class DCN(nn.Module):
    """Trabelsi et al.'s deep complex network, with a linear readout of both parts.

    Each layer is a complex matrix with Rayleigh moduli and uniform phases at the start, whitening
    batch norm, and the `activation`. The input may be complex too.
    """

    def __init__(
        self,
        in_features: int,
        outputs: int,
        widths: Sequence[int] = (256, 64),
        *,
        activation: Literal["crelu", "modrelu"] = "crelu",
    ) -> None:
        super().__init__()
        if activation not in ("crelu", "modrelu"):
            raise ValueError(f'Expected activation "crelu" or "modrelu", got {activation!r}.')
        self.config: dict[str, Any] = {
            "in_features": in_features,
            "outputs": outputs,
            "widths": list(widths),
            "activation": activation,
        }
        self.features = nn.Sequential()
        for fan_in, width in itertools.pairwise([in_features, *widths]):
            linear = argand.nn.Linear(fan_in, width, bias=False)
            init.rayleigh_(linear.weight)
            nonlinear = argand.nn.CReLU() if activation == "crelu" else argand.nn.ModReLU(width)
            self.features.extend([linear, argand.nn.BatchNorm1d(width), nonlinear])
        self.readout = nn.Linear(2 * widths[-1], outputs)

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.readout(real_channels(self.features(x), -1))
        return outputs
