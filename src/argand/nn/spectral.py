"""CosNet's layers (Xue et al.): the spectral kernel map Φ and the phase layer cos A + i sin A."""

import math
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn

from argand.nn.conv.sliding import Sliding
from argand.nn.kernels.dispatch import accelerated, load, use_kernels
from argand.nn.linear import linear
from argand.nn.parameters import ComplexModule
from argand.nn.parts import from_parts, to_complex, to_parts
from argand.nn.windows import Size

_FEWEST_ANGLES = 1 << 15  # that are worth loading Numba for


def real_channels(z: Tensor, dim: int) -> Tensor:
    """Lay the real parts, then the imaginary parts, along `dim`. A real tensor stays as it is."""
    return torch.cat(to_parts(z).unbind(-1), dim) if z.is_complex() else z


class PairedPhasors(nn.Module):
    """(u, u′) ↦ (e^{iu} + e^{iu′}) / √(4M), where u and u′ are the two halves of axis `dim`.

    The M outputs at one position have a norm of at most 1, and the map is 1/√(2M)-Lipschitz.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, angles: Tensor) -> Tensor:
        scale = (2 * angles.shape[self.dim]) ** -0.5

        def definition(angles: Tensor) -> tuple[Tensor]:
            u, u_prime = angles.chunk(2, self.dim)
            parts = torch.stack([u.cos() + u_prime.cos(), u.sin() + u_prime.sin()], -1)
            return (from_parts(scale * parts),)

        if not use_kernels(angles) or angles.numel() < _FEWEST_ANGLES:
            return definition(angles)[0]
        kernel = partial(load("phasors").paired_phasors, dim=self.dim, scale=scale)
        return accelerated(definition, kernel, angles)[0]


class _SpectralKernel(ComplexModule):
    def __init__(
        self,
        frequencies: nn.Linear | nn.Conv1d | nn.Conv2d,
        dim: int,
        complex_input: bool,
        deviation: float | None,
    ) -> None:
        super().__init__()
        self.frequencies = frequencies  # Ω stacked on Ω′
        self.phasors = PairedPhasors(dim)
        self.complex_input = complex_input
        if deviation is None:
            deviation = frequencies.weight[0].numel() ** -0.5
        nn.init.normal_(frequencies.weight, std=deviation)
        if frequencies.bias is not None:
            nn.init.uniform_(frequencies.bias, -math.pi, math.pi)

    def forward(self, x: Tensor) -> Tensor:
        if x.is_complex() and not self.complex_input:
            raise TypeError("This layer was built for real input. Pass complex_input=True.")
        x = to_complex(x) if self.complex_input else x
        features: Tensor = self.phasors(self.frequencies(real_channels(x, self.phasors.dim)))
        return features


class SpectralKernelMap(_SpectralKernel):
    """Φ(x) = (e^{iΩx} + e^{iΩ′x}) / √(4M), the paper's SKMG: `(*, in)` to complex `(*, M)`.

    Ω and Ω′ start normal with this `deviation`, by default one radian of response to standardised
    input. With `complex_input`, each part of x has its own frequencies. A `bias` adds a learned
    phase to each term, which the paper's form lacks.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        complex_input: bool = False,
        deviation: float | None = None,
        bias: bool = False,
    ) -> None:
        frequencies = nn.Linear(in_features * (1 + complex_input), 2 * out_features, bias)
        super().__init__(frequencies, -1, complex_input, deviation)


class _SpectralKernelConv(_SpectralKernel):
    dimensions: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        *,
        complex_input: bool = False,
        deviation: float | None = None,
        bias: bool = False,
    ) -> None:
        frequencies = getattr(nn, f"Conv{self.dimensions}d")(
            in_channels * (1 + complex_input),
            2 * out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            bias=bias,
        )
        super().__init__(frequencies, -1 - self.dimensions, complex_input, deviation)


class SpectralKernelConv1d(_SpectralKernelConv):
    """`SpectralKernelMap` with filters for Ω and Ω′, the paper's CRL, on `(N, C, L)`."""

    dimensions = 1


class SpectralKernelConv2d(_SpectralKernelConv):
    """`SpectralKernelMap` with filters for Ω and Ω′, the paper's CRL, on `(N, C, H, W)`."""

    dimensions = 2


class _PhaseLayer(ComplexModule):
    bias = None
    bias_parts: Tensor | None = None

    def __init__(self, shape: tuple[int, ...], deviation: float | None, gain: float) -> None:
        super().__init__()
        self.gain = gain
        self.phase = nn.Parameter(torch.empty(shape))
        if deviation is None:
            nn.init.uniform_(self.phase, -math.pi, math.pi)
        else:
            nn.init.normal_(self.phase, std=deviation)

    @property
    def weight(self) -> Tensor:
        """gain · (cos A + i sin A)."""
        return from_parts(self.weight_parts)

    @property
    def weight_parts(self) -> Tensor:
        return self.gain * torch.stack([self.phase.cos(), self.phase.sin()], -1)


class PhaseLinear(_PhaseLayer):
    """h ↦ gain · (cos A + i sin A) h, the paper's CSKE: complex `(*, in)` to `(*, out)`.

    A starts uniform on the circle, or normal with a given `deviation`. A small deviation, as in
    the paper, starts the layer nearly at rank one. The paper's `gain` is 1.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        deviation: float | None = None,
        gain: float = 1.0,
    ) -> None:
        super().__init__((out_features, in_features), deviation, gain)
        self.in_features, self.out_features = in_features, out_features

    def forward(self, h: Tensor) -> Tensor:
        return linear(h, self.weight_parts)


class _PhaseConv(_PhaseLayer, Sliding):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        *,
        deviation: float | None = None,
        gain: float = 1.0,
    ) -> None:
        shape = self._configure(in_channels, out_channels, kernel_size, stride, padding, dilation)
        super().__init__(shape, deviation, gain)


class PhaseConv1d(_PhaseConv):
    """`PhaseLinear` with filters for A, the paper's CC, on complex `(N, C, L)`."""

    dimensions = 1


class PhaseConv2d(_PhaseConv):
    """`PhaseLinear` with filters for A, the paper's CC, on complex `(N, C, H, W)`."""

    dimensions = 2
