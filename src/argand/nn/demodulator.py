"""Real signals that describe a complex one whatever its carrier phase."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from argand.nn.gaps import before_end, bridge_gaps
from argand.nn.spectral import real_channels

_SOFTENING = 1e-4  # keeps the slope finite where the standardised signal vanishes


class Demodulator(nn.Module):
    """Complex `(N, in, *sizes)` to real `(N, out, *sizes)`: Re(a·b̄) / √(|a|² + |b|²).

    a and b are the input through two complex filters for each output. A rotation of the input
    turns both alike, so it changes nothing. Equal filters give the envelope of a band; a delay
    between them gives its phase steps. The step from (a, b) is 1-Lipschitz. NaN stays in place.
    """

    filters: Tensor  # (2, out, in, *kernel, 2): the parts of the filters for a and for b

    def __init__(self, in_channels: int, out_channels: int, dims: int = 1) -> None:
        super().__init__()
        kernel = (33,) if dims == 1 else (5, 5)
        self.register_buffer("filters", torch.zeros(2, out_channels, in_channels, *kernel, 2))

    def real_filters(self) -> Tensor:
        """The real convolution from the input's parts to Re a, Re b, Im a and Im b."""
        real, imaginary = self.filters.flatten(0, 1).unbind(-1)
        return torch.cat([torch.cat([real, -imaginary], 1), torch.cat([imaginary, real], 1)])

    def forward(self, z: Tensor) -> Tensor:
        missing = z.isnan().all(1, keepdim=True)
        if z.isnan().any():
            z = bridge_gaps(z) * before_end(~missing)
        convolve = F.conv1d if z.dim() == 3 else F.conv2d
        parts = convolve(real_channels(z, 1), self.real_filters(), padding="same")
        a_re, b_re, a_im, b_im = parts.chunk(4, 1)
        power = a_re * a_re + a_im * a_im + b_re * b_re + b_im * b_im + _SOFTENING
        return ((a_re * b_re + a_im * b_im) * power.rsqrt()).masked_fill(missing, torch.nan)
