"""CosNet and CosCNet as Xue et al. stack them: Φ, then phase layers, then a real readout."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

import argand.nn
from argand.errors import InputError
from argand.nn.parameters import ComplexModule
from argand.nn.spectral import PhaseLinear, SpectralKernelMap, real_channels


class CosNet(ComplexModule):
    """Φ with `widths[0]` features, a phase layer for each further width, and a linear readout.

    Maps `(N, in_features)` to real `(N, outputs)`. The paper states no readout; this one is linear
    in both parts of the last layer. `deviation` is that of Ω, Ω′ and each A at the start (see the
    layers for the defaults). `normalize` gives each phase layer the gain 1/√fan-in, which keeps
    the signal's size; without it the layers are the paper's.
    """

    def __init__(
        self,
        in_features: int,
        outputs: int,
        widths: Sequence[int] = (256, 64),
        *,
        complex_input: bool = False,
        deviation: float | None = None,
        normalize: bool = True,
        bias: bool = False,
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "in_features": in_features,
            "outputs": outputs,
            "widths": list(widths),
            "complex_input": complex_input,
            "deviation": deviation,
            "normalize": normalize,
            "bias": bias,
        }
        self.kernel_map = SpectralKernelMap(
            in_features, widths[0], complex_input=complex_input, deviation=deviation, bias=bias
        )
        self.phase_layers = nn.Sequential()
        for fan_in, width in itertools.pairwise(widths):
            gain = fan_in**-0.5 if normalize else 1.0
            self.phase_layers.append(PhaseLinear(fan_in, width, deviation=deviation, gain=gain))
        self.readout = nn.Linear(2 * widths[-1], outputs)

    def forward(self, x: Tensor) -> Tensor:
        h = self.phase_layers(self.kernel_map(x))
        outputs: Tensor = self.readout(real_channels(h, -1))
        return outputs

    @torch.no_grad()
    def folded(self) -> "CosNet":
        """The same function with no phase layers: nothing after Φ is nonlinear."""
        # The readout is Re(Vh) for this complex V.
        matrix = torch.complex(*self.readout.weight.chunk(2, -1)).conj()
        for layer in reversed(list(self.phase_layers)):
            assert isinstance(layer, PhaseLinear)
            matrix = matrix @ layer.weight
        with torch.random.fork_rng(devices=[]):
            folded = CosNet(**self.config | {"widths": self.config["widths"][:1]})
        folded.to(self.readout.weight).train(self.training)
        folded.kernel_map.load_state_dict(self.kernel_map.state_dict())
        folded.readout.weight.copy_(real_channels(matrix.conj(), -1))
        folded.readout.bias.copy_(self.readout.bias)
        return folded


class CosCNet(ComplexModule):
    """A convolutional Φ with `channels[0]` features, phase convolutions, and a linear readout.

    `input_shape` is `(channels, length)` or `(channels, height, width)`; the output is real
    `(N, outputs)`. The paper names no pooling and no activation. Here an average over pairs follows
    each convolution but the last, which is averaged down to at most `grid` cells along each axis.
    With `activation`, CReLU follows each phase convolution.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        outputs: int,
        channels: Sequence[int] = (16, 32),
        kernel_size: int = 5,
        *,
        grid: int = 8,
        activation: bool = True,
        complex_input: bool = False,
    ) -> None:
        super().__init__()
        if len(input_shape) not in (2, 3):
            raise InputError(
                "Expected (channels, length) or (channels, height, width), "
                f"got {tuple(input_shape)}."
            )
        self.config: dict[str, Any] = {
            "input_shape": list(input_shape),
            "outputs": outputs,
            "channels": list(channels),
            "kernel_size": kernel_size,
            "grid": grid,
            "activation": activation,
            "complex_input": complex_input,
        }
        in_channels, *sizes = input_shape
        kernel_conv, phase_conv, average = (
            getattr(argand.nn, f"{name}{len(sizes)}d")
            for name in ("SpectralKernelConv", "PhaseConv", "AvgPool")
        )
        self.features = nn.Sequential()
        for depth, (fan_in, width) in enumerate(itertools.pairwise([in_channels, *channels])):
            shape = (fan_in, width, kernel_size, 1, "same")
            if depth == 0:
                self.features.append(kernel_conv(*shape, complex_input=complex_input, bias=True))
            else:
                # Φ has norm 1 over all its channels, and later layers over each channel.
                terms = kernel_size ** len(sizes) * (1 if depth == 1 else fan_in)
                self.features.append(phase_conv(*shape, gain=math.sqrt(2 / terms)))
                if activation:
                    self.features.append(argand.nn.CReLU())
            last = depth == len(channels) - 1
            window = tuple(math.ceil(size / grid) if last else min(size, 2) for size in sizes)
            self.features.append(average(window))
            sizes = [size // step for size, step in zip(sizes, window, strict=True)]
        self.readout = nn.Linear(2 * channels[-1] * math.prod(sizes), outputs)

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.readout(real_channels(self.features(x).flatten(1), -1))
        return outputs
