"""Code that a trace can misread: each module gets a true bound, or an error that says why not."""

import random
from types import SimpleNamespace

import pytest
import torch
from torch import nn as real
from torch.nn import functional as F
from torch.nn.utils import parametrizations
from torch.utils.checkpoint import checkpoint

from argand import InputError, analyze, nn
from tests.analysis.pairs import Calling, steepest_slope

SERIES = torch.zeros(2, 4, 8)
MASK = torch.arange(8) % 2 == 0


def decaying_scale(x):
    scale = torch.full((8,), 4.0)
    for _ in range(2):
        x = x * scale
        scale /= 4
    return x


def fourier_layer(x, parts):
    spectrum = torch.fft.rfft(x)
    kept = torch.zeros_like(spectrum)
    kept[..., :3] = torch.einsum("bix,iox->box", spectrum[..., :3], torch.view_as_complex(parts))
    return torch.fft.irfft(kept, n=8)


def low_pass(x):
    spectrum = torch.fft.fft(x)
    spectrum[..., 3:] = 0
    return torch.fft.ifft(spectrum)


def broadcast_assignment(x):
    out = x.clone()
    out[:, 1:] = x[:, :1]
    return out


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return 3 * x

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


# Each with the share of its bound that the search must reach.
BOUNDED = {
    "Fourier layer": (Calling(fourier_layer, torch.randn(4, 4, 3, 2)), 0.3),
    "low pass": (Calling(low_pass), 0.99),
    "broadcast assignment": (Calling(broadcast_assignment), 0.99),
    "custom gradient": (Calling(Reversal.apply), 0.99),
    "checkpoint": (Calling(lambda x: checkpoint(torch.tanh, x, use_reentrant=False)), 0.99),
    "negative divisor": (Calling(lambda x: F.avg_pool2d(x, 3, 1, 1, divisor_override=-1)), 0.7),
    "ceil mode": (real.AvgPool2d(3, 2, ceil_mode=True), 0.6),
    "normalize": (Calling(lambda x: F.normalize(x, eps=0.5)), 0.99),
    "norm": (Calling(lambda x: torch.norm(x, dim=1)), 0.99),
    "mask": (Calling(lambda x: x.masked_fill(MASK, 2.0).tril()), 0.99),
    "gather": (Calling(lambda x: x.gather(2, torch.zeros(len(x), 4, 9, dtype=torch.long))), 0.99),
    "filled like the input": (Calling(lambda x: x * x.new_tensor(2) + torch.full_like(x, 1)), 0.99),
    "parametrised": (parametrizations.spectral_norm(real.Conv1d(4, 4, 3)), 0.9),
}


@pytest.mark.parametrize("name", BOUNDED)
def test_bounds(name):
    module, tightness = BOUNDED[name]
    bound = analyze(module, SERIES).lipschitz
    assert tightness * bound <= steepest_slope(module, SERIES) <= bound * (1 + 1e-6)


def test_a_constant_that_changes_after_its_use():
    assert analyze(Calling(decaying_scale), SERIES).lipschitz == pytest.approx(4, rel=1e-4)


@pytest.mark.parametrize("kind", [real.Upsample, nn.Upsample])
@pytest.mark.parametrize(
    ("shape", "factor"), [((2, 3), 2.1), ((1, 4, 4, 1), 1.1), ((1, 4, 4), 1.2)]
)
def test_nearest_interpolation_whose_gradient_is_another_map(kind, shape, factor):
    layer, x = kind(scale_factor=factor), torch.zeros(1, *shape)
    columns = layer(torch.eye(x.numel()).view(-1, *shape)).flatten(1)
    norm = float(torch.linalg.matrix_norm(columns, 2))
    assert analyze(layer, x).lipschitz == pytest.approx(norm)


def test_the_default_epsilon_of_rms_norm():
    module, x = Calling(lambda x: torch.rms_norm(x, (8,))), torch.full((1, 8), 1e-6)
    assert module(x).norm() / x.norm() <= analyze(module, x).lipschitz


def test_a_sparse_matrix():
    matrix = (3 * torch.eye(8)).to_sparse()
    analysis = analyze(Calling(lambda x: torch.mm(matrix, x.T).T), SERIES[:, 0])
    assert analysis.lipschitz == pytest.approx(3, rel=1e-4)


def test_a_tensor_inside_an_amplitude_function_counts_as_fitted():
    limit = torch.tensor(2.0)
    net = real.Sequential(nn.Linear(8, 2), nn.AmplitudePhase(lambda r: r.clamp(max=limit)))
    assert "may have been fitted" in analyze(net, SERIES).certified.gap


def hidden(function, x):
    """As compiled code runs: out of the sight of torch's Python functions."""
    with torch._C.DisableTorchFunction():
        return function(x)


def window_at_the_peak(x):
    starts = x[:, 0, :4].argmax(1)
    return torch.stack([row[:, start : start + 4] for row, start in zip(x, starts, strict=True)])


def growing(x, gain):
    return x * gain.mul_(2)


def cancelling_broadcasts(x):
    return torch.einsum("bij,io->bo", x[:, :1], torch.ones(8, 3))


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Calling(lambda x: x / len(x)), "batch of any size"),
        (Calling(lambda x: x.cumsum(0)), "from that row alone"),
        (Calling(lambda x: x * random.random()), "nothing random"),
        (Calling(growing, torch.ones(8)), "changes from one call"),
        (Calling(window_at_the_peak), "no Lipschitz constant"),
        (Calling(lambda x: x + x.new_full((8,), (x.max() - 99).relu())), "no Lipschitz constant"),
        (Calling(lambda x: hidden(lambda x: x.mul_(100), x)), "in place in compiled code"),
        (Calling(lambda x: (x, hidden(lambda x: 100 * x, x))), "outside torch"),
        (Calling(lambda x: (x, SimpleNamespace(scores=100 * x))), "returns a SimpleNamespace"),
        (Calling(cancelling_broadcasts), "it broadcasts"),
        (real.LSTM(8, 3, batch_first=True), "no Lipschitz constant for .* LSTM"),
    ],
)
def test_refusals(module, message):
    with pytest.raises(InputError, match=message):
        analyze(module, SERIES)


def test_an_assignment_whose_mask_depends_on_the_input_is_refused():
    def step(x):
        x[x > 0] = 1.0
        return x

    with pytest.raises(InputError, match="no Lipschitz constant"):
        analyze(Calling(step), SERIES)
