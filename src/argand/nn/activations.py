"""Activations. Each has a finite gradient everywhere, zero included."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.types import Device

from argand.errors import InputError
from argand.nn.parameters import ComplexModule, real_dtype
from argand.nn.parts import elementwise, from_parts, to_complex, to_parts

RealFunction = Callable[[Tensor], Tensor]


class CReLU(torch.nn.Module):
    """ReLU(Re z) + i·ReLU(Im z). It never works in place, whatever `inplace` says."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return elementwise(lambda z: from_parts(to_parts(z).relu()), input)


class SplitTanh(torch.nn.Module):
    """tanh(Re z) + i·tanh(Im z)."""

    def forward(self, input: Tensor) -> Tensor:
        return elementwise(lambda z: from_parts(to_parts(z).tanh()), input)


class Abs(torch.nn.Module):
    """The modulus |z|, as a real tensor."""

    def forward(self, input: Tensor) -> Tensor:
        return input.abs()


class ZReLU(torch.nn.Module):
    """z where its phase is in [0, π/2], and 0 elsewhere."""

    def forward(self, input: Tensor) -> Tensor:
        parts = to_parts(input)
        return from_parts(parts * (parts.amin(-1, keepdim=True) >= 0))


class Cardioid(torch.nn.Module):
    """z·(1 + cos θ)/2, θ being the phase."""

    def forward(self, input: Tensor) -> Tensor:
        _, direction = _polar(to_parts(input))
        return from_parts(to_parts(input) * (0.5 + 0.5 * direction[..., :1]))


class AmplitudeTanh(torch.nn.Module):
    """tanh(|z|)·e^{iθ}, θ being the phase."""

    def forward(self, input: Tensor) -> Tensor:
        z = to_complex(input)
        # Below this, tanh(r)/r rounds to 1.
        modulus = z.abs().clamp_min(math.sqrt(torch.finfo(z.dtype).eps) / 4)
        return from_parts(to_parts(z) * (modulus.tanh() / modulus).unsqueeze(-1))


class ModReLU(ComplexModule):
    """ReLU(|z| + b)·e^{iθ}, and 0 at 0. It is Lipschitz only while b ≤ 0.

    The real parameter `bias` holds b: one for all, or one for each channel of `(N, C, ...)`,
    as in `torch.nn.PReLU`.
    """

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.0,
        device: Device = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.num_parameters, self.init = num_parameters, init
        bias = torch.empty(num_parameters, device=device, dtype=real_dtype(dtype))
        self.bias = torch.nn.Parameter(bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.constant_(self.bias, self.init)

    def forward(self, input: Tensor) -> Tensor:
        if self.num_parameters > 1 and input.shape[1:2] != (self.num_parameters,):
            raise InputError(
                f"ModReLU expected (N, {self.num_parameters}, ...), got {tuple(input.shape)}"
            )
        parts = to_parts(input)
        bias = self.bias.view(-1, *[1] * (input.dim() - 1))
        modulus, direction = _polar(parts)
        return from_parts((parts + bias * direction) * (modulus + bias >= 0))

    def extra_repr(self) -> str:
        return f"num_parameters={self.num_parameters}"


class Split(ComplexModule):
    """f(Re z) + i·g(Im z) for any real functions or modules; Chen et al., equation 2.

    Without `imag`, `real` acts on both parts.
    """

    def __init__(self, real: RealFunction, imag: RealFunction | None = None) -> None:
        super().__init__()
        self.real, self.imag = real, imag

    def forward(self, input: Tensor) -> Tensor:
        # Copies, so that a function which works in place leaves the input alone.
        real, imag = (part.clone() for part in to_parts(input).unbind(-1))
        on_imag = self.real if self.imag is None else self.imag
        return from_parts(torch.stack((self.real(real), on_imag(imag)), dim=-1))


class AmplitudePhase(ComplexModule):
    """f(|z|)·e^{i·g(θ)} for any real functions or modules; Chen et al., equation 3.

    Without `phase`, the phase is kept. The phase of 0 is taken as 0.
    """

    def __init__(self, amplitude: RealFunction, phase: RealFunction | None = None) -> None:
        super().__init__()
        self.amplitude, self.phase = amplitude, phase

    def forward(self, input: Tensor) -> Tensor:
        modulus, direction = _polar(to_parts(input))
        cos, sin = direction.unbind(-1)
        cos = torch.where(modulus[..., 0] > 0, cos, 1)
        if self.phase is not None:
            angle = self.phase(torch.atan2(sin, cos))
            cos, sin = angle.cos(), angle.sin()
        amplitude = self.amplitude(modulus[..., 0].clone())
        return from_parts(torch.stack((amplitude * cos, amplitude * sin), dim=-1))


def _polar(parts: Tensor) -> tuple[Tensor, Tensor]:
    """|z| as `(..., 1)` and z/|z| as `(..., 2)`. Both are 0 where 1/|z| would overflow."""
    limits = torch.finfo(parts.dtype)
    size = parts.detach().abs().amax(-1, keepdim=True)
    nonzero = size > limits.tiny / limits.eps
    scaled = torch.where(nonzero, parts / torch.where(nonzero, size, 1), 1)
    length = scaled.square().sum(-1, keepdim=True).sqrt()
    return length * size * nonzero, scaled / length * nonzero
