"""The repaired Theorem 1, and the steps of docs/proofs.md that can be checked by computation."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from argand import InputError
from argand.bounds import (
    LayerNorms,
    Network,
    log_spectral_complexity,
    margin_bound,
    regression_bound,
    sample_size,
    spectral_complexity,
    spectral_kernel_layer,
)
from argand.bounds.network import log_covering_scale

sizes = st.floats(0.05, 20)
chains = st.lists(st.builds(LayerNorms, sizes, sizes, sizes, sizes), min_size=1, max_size=4)


def covering_scale(layers, width, signal):
    total = 0
    for i, layer in enumerate(layers):
        later = math.prod(after.lipschitz * after.spectral for after in layers[i + 1 :])
        mass = layer.rows * signal + math.sqrt(width) * layer.bias
        total += (mass * layer.lipschitz * later) ** (2 / 3)
        signal = layer.output_norm or layer.lipschitz * (layer.spectral * signal + layer.bias)
    return total**1.5


def dudley(scale, n):
    """Dudley's bound for ln N(ε) = n·scale²/ε², with the cut-off found numerically."""

    def at(log_alpha):
        integral = scale * math.sqrt(n) * (math.log(n) / 2 - log_alpha)
        return 4 * math.exp(log_alpha) / math.sqrt(n) + 12 / n * integral

    return minimize_scalar(at, bounds=(-60, math.log(n) / 2), method="bounded").fun


@given(chains)
def test_complexity_is_equation_13(layers):
    product = math.prod(layer.lipschitz * layer.spectral for layer in layers)
    ratios = sum((layer.rows / layer.spectral) ** (2 / 3) for layer in layers)
    assert spectral_complexity(layers) == pytest.approx(product * ratios**1.5)


@given(chains, sizes)
def test_biases_enter_as_derived(layers, input_norm):
    expected = covering_scale(layers, 9, input_norm)
    assert log_covering_scale(layers, 9, input_norm) == pytest.approx(math.log(expected))


def test_cosnet_has_its_closed_form():
    layers = [spectral_kernel_layer(LayerNorms(4, 30), features=8), LayerNorms(2, 5)]
    expected = ((30 * 3 * 2 / 4) ** (2 / 3) + 5 ** (2 / 3)) ** 1.5
    assert log_covering_scale(layers, 16, input_norm=3) == pytest.approx(math.log(expected))


def test_deep_and_dead_networks():
    deep = [LayerNorms(1e3, 1e3)] * 200
    assert log_spectral_complexity(deep) == pytest.approx(600 * math.log(10) + 1.5 * math.log(200))
    bound = margin_bound(Network(deep, 4, 1.0, 3), [1, 2, -1], 2)
    assert bound.value == math.inf
    assert "too large" in bound.reason
    dead = Network([LayerNorms(0, 0), LayerNorms(2, 3)], 4, 1.0, 3)
    assert regression_bound(dead, [0, 0, 0], 1).terms["complexity"] == 0


@given(chains)
def test_the_grid_only_rounds_up_and_by_little(layers):
    n, clip = 10_000, 1e13
    bound = regression_bound(Network(layers, 9, math.sqrt(n), n), np.zeros(n), clip)
    atoms = min(math.sqrt(math.log(k * 90)) / math.cos(math.pi / k) for k in range(3, 40))
    exact = 2 * clip * dudley(atoms * covering_scale(layers, 9, 1) / clip, n)
    assert exact * (1 - 1e-6) <= bound.terms["complexity"] <= exact * 1.11


def test_the_grid_spends_no_more_than_delta():
    def price(norm):
        network = Network([LayerNorms(1, 1, bias=norm)], 1, 1.0, 1)
        return regression_bound(network, [0], 1).terms["price of the grid (nats)"]

    others = 3 * math.log(4)  # s, b and the clip are all the grid's point 1
    norms = [0, *2 ** ((np.arange(-400, 400) - 0.5) / 8)]
    assert 0.99 < sum(math.exp(others - price(norm)) for norm in norms) <= 1


def test_margin_bound_is_the_sum_of_its_derived_terms():
    n = 100_000
    margins = np.repeat([-1, 0.5, 4], [n // 20, n // 20, n - n // 10])
    bound = margin_bound(Network([LayerNorms(1, 1)], 2, math.sqrt(n) / 10, n), margins, classes=4)
    gamma, price = bound.terms["margin"], bound.terms["price of the grid (nats)"]
    scale = math.sqrt(math.log(8 * 6)) / math.cos(math.pi / 8) / 10 * math.sqrt(2) / gamma
    ramp = 0.05 + 0.05 * (1 - 0.5 / gamma)
    confidence = 3 * math.sqrt((math.log(40) + price) / (2 * n))
    assert 4 <= gamma < 4.4
    assert bound.value == pytest.approx(ramp + 2 * dudley(scale, n) + confidence, rel=1e-6)
    assert not bound.vacuous


@pytest.mark.parametrize("draws", [0, 1, 2, 3])
def test_shrunken_maurey_sums_of_roots_of_unity_cover_a_complex_layer(draws):
    rng = np.random.default_rng(draws)
    data = rng.standard_normal((5, 4)).view(complex)
    atoms = np.concatenate(
        [root * (data / np.linalg.norm(data, axis=0)).T for root in 1j ** np.arange(4)]
    )
    mass = np.linalg.norm(data) / math.cos(math.pi / 4)
    sums = [sum(chosen, np.zeros(5)) for chosen in itertools.product(atoms, repeat=draws)]
    cover = mass / (draws + 1) * np.array(sums)
    rows = rng.standard_normal((300, 4)).view(complex)
    outputs = rows / np.linalg.norm(rows, axis=1, keepdims=True) @ data.T
    distances = np.linalg.norm(outputs[:, None] - cover, axis=2).min(axis=1)
    assert distances.max() <= mass / math.sqrt(draws + 1)


def test_sample_size_is_the_least_that_suffices():
    layers = [LayerNorms(2, 5, bias=0.1), LayerNorms(1, 3)]
    n = sample_size(layers, width=10, input_norm=2, loss_bound=3, epsilon=0.5, delta=0.1)
    scale = math.sqrt(math.log(16 * 110)) / math.cos(math.pi / 16) * covering_scale(layers, 10, 2)
    excess = 3 * (2 * dudley(scale / 3, n) + 2 * math.sqrt(math.log(20) / (2 * n)))
    assert excess == pytest.approx(0.5, rel=1e-6)
    assert sample_size([LayerNorms(1, 1, math.inf)], 1, 1, 1, 0.1) == math.inf


def test_sample_size_suffices_for_a_minimiser():
    """Rows are (1, ±1) with P(+1) = 0.6, and F(z) = wz with |w| ≤ 1: the best risk is 0.8."""
    n = sample_size([LayerNorms(1, 1)], width=1, input_norm=1, loss_bound=2, epsilon=0.1)
    positives = np.random.default_rng(0).binomial(n, 0.6, size=1000)
    risks = np.where(positives > n / 2, 0.8, 1.2)
    assert np.mean(risks - 0.8 > 0.1) <= 0.05


@pytest.mark.parametrize(
    "call",
    [
        lambda network: regression_bound(network, [0.0], 1),
        lambda network: regression_bound(network, [0, np.nan], 1),
        lambda network: regression_bound(network, [0, 0], 0),
        lambda network: margin_bound(network, [1, np.nan], 2),
        lambda network: margin_bound(network, [1, 1], 2, delta=0),
        lambda network: LayerNorms(np.nan, 1),
        lambda network: Network([], 1, 1, 1),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call(Network([LayerNorms(1, 1)], 1, 1, 2))
