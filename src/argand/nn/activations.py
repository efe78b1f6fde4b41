"""Activations. Each has a finite gradient everywhere, zero included."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.types import Device

from argand.errors import InputError
from argand.nn.parameters import ComplexModule, real_dtype
from argand.nn.parts import elementwise, from_parts, scale, to_complex, to_parts
from argand.nn.polar import floor_of, floored_modulus, modulus, with_modulus

RealFunction = Callable[[Tensor], Tensor]


class CReLU(torch.nn.Module):
    """ReLU(Re z) + i·ReLU(Im z). It never works in place, whatever `inplace` says."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return crelu(input)


class SplitTanh(torch.nn.Module):
    """tanh(Re z) + i·tanh(Im z)."""

    def forward(self, input: Tensor) -> Tensor:
        return elementwise(lambda z: from_parts(to_parts(z).tanh()), input)


class Abs(torch.nn.Module):
    """The modulus |z|, as a real tensor."""

    def forward(self, input: Tensor) -> Tensor:
        return modulus(input)


class ZReLU(torch.nn.Module):
    """z where its phase is in [0, π/2], and 0 elsewhere."""

    def forward(self, input: Tensor) -> Tensor:
        return elementwise(_first_quadrant, to_complex(input))


class Cardioid(torch.nn.Module):
    """z·(1 + cos θ)/2, θ being the phase."""

    def forward(self, input: Tensor) -> Tensor:
        return elementwise(_cardioid, to_complex(input))


class AmplitudeTanh(torch.nn.Module):
    """tanh(|z|)·e^{iθ}, θ being the phase."""

    def forward(self, input: Tensor) -> Tensor:
        z = to_complex(input)
        return with_modulus(z, floored_modulus(z).tanh())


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
        z = to_complex(input)
        bias = self.bias.view([-1] + [1] * (z.dim() - 2) if self.num_parameters > 1 else [])
        return with_modulus(z, (floored_modulus(z) + bias).relu_())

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
        on_imag, dtype = self.real if self.imag is None else self.imag, real.dtype
        return torch.complex(self.real(real).to(dtype), on_imag(imag).to(dtype))  # for autocast


class AmplitudePhase(ComplexModule):
    """f(|z|)·e^{i·g(θ)} for any real functions or modules; Chen et al., equation 3.

    Without `phase`, the phase is kept and 0 maps to 0. With it, the phase of 0 is taken as 0.
    """

    def __init__(self, amplitude: RealFunction, phase: RealFunction | None = None) -> None:
        super().__init__()
        self.amplitude, self.phase = amplitude, phase

    def forward(self, input: Tensor) -> Tensor:
        z = to_complex(input)
        length = floored_modulus(z)
        if self.phase is None:
            return with_modulus(z, self.amplitude(length))
        # The gradient of atan2 divides by |z|², so it is given z/|z|.
        cos, sin = to_parts(with_modulus(z, torch.ones_like(length))).unbind(-1)
        cos = torch.where(length <= floor_of(z.dtype), 1, cos)
        angle, amplitude = self.phase(torch.atan2(sin, cos)).to(cos.dtype), self.amplitude(length)
        return torch.complex(amplitude * angle.cos(), amplitude * angle.sin())


def crelu(z: Tensor) -> Tensor:
    return elementwise(lambda z: from_parts(to_parts(z).relu()), z)


def _first_quadrant(z: Tensor) -> Tensor:
    return scale(z, torch.minimum(*to_parts(z).detach().unbind(-1)) >= 0)


def _cardioid(z: Tensor) -> Tensor:
    return with_modulus(z, torch.lerp(floored_modulus(z), to_parts(z)[..., 0], 0.5))
