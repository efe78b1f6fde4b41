import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from argand.estimators.spectrum import Spectrum, learn_spectrum
from argand.estimators.waves import Waves, trainable


def perturbed(columns):
    spectrum = Spectrum(columns).double()
    for parameter in spectrum.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return spectrum


def covariance(spectrum, x):
    """The kernel as its definition reads, with autograd all the way."""
    gaps = x[:, None] - x
    distances = gaps.square() @ spectrum.widths.square().T
    bands = (spectrum.band_power - distances / 2).exp().sum(-1)
    tones = ((gaps[..., None] * spectrum.grid).cos() * spectrum.tones).sum((2, 3))
    return bands + tones + 1 + spectrum.noise * torch.eye(len(x)).double()


@given(st.integers(1, 12), st.integers(1, 5), st.integers(1, 3))
def test_surprise_has_the_gradient_of_the_marginal_likelihood(rows, columns, targets):
    spectrum, x, y = perturbed(columns), torch.randn(rows, columns), torch.randn(rows, targets)
    x, y = x.double(), y.double()
    normal = torch.distributions.MultivariateNormal(0 * y[:, 0], covariance(spectrum, x))
    parameters = list(spectrum.parameters())
    expected = torch.autograd.grad(-normal.log_prob(y.T).mean(), parameters)
    torch.testing.assert_close(torch.autograd.grad(spectrum.surprise(x, y), parameters), expected)


def test_drawn_frequencies_give_the_kernel():
    spectrum, x = perturbed(3), torch.randn(8, 3)
    frequencies, amplitudes = spectrum.draw(50_000, x)
    features = amplitudes * torch.exp(1j * (x @ frequencies.T))
    expected = covariance(spectrum, x.double()) - 1 - spectrum.noise * torch.eye(8)
    np.testing.assert_allclose((features @ features.H).real, expected.detach(), atol=0.015)


def test_finds_the_noise_and_the_columns_that_matter():
    x = torch.randn(200, 8)
    y = (2 * x[:, :1]).sin() + x[:, 1:2] * x[:, 2:3] / 2 + 0.2 * torch.randn(200, 1)
    spectrum = learn_spectrum(x, y)
    assert math.sqrt(spectrum.noise.item()) == pytest.approx(0.2, rel=0.25)
    assert set(spectrum.sensitivity().topk(3).indices.tolist()) == {0, 1, 2}


def test_a_sum_of_waves_is_the_sum_of_the_networks():
    networks = [trainable(torch.rand(4) + 0.1, 3) for _ in range(2)]
    for parameter in torch.nn.ModuleList(networks).parameters():
        parameter.data.normal_()
    joined = (0.3 * Waves.of(networks[0]) + Waves.of(networks[1])).network(complex_input=True)
    x = torch.randn(5, 4, dtype=torch.float64)
    expected = 0.3 * networks[0](x) + networks[1](x)
    torch.testing.assert_close(joined(torch.complex(*x.chunk(2, 1))), expected, atol=1e-4, rtol=0)
