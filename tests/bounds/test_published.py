"""Each printed formula, worked by hand on one small case."""

from math import inf, log, pi, sqrt

import pytest
from pytest import approx

from argand import InputError
from argand.bounds import LayerNorms, Network, published

# b/s is 8 and 27, so R_A = (2·½·3)·(4 + 9)^(3/2).
LAYERS = [LayerNorms(2, 16, lipschitz=0.5), LayerNorms(3, 81)]
NETWORK = Network(LAYERS, width=10, data_norm=7, n=100)
R_A = 3 * 13**1.5
S = 7 * sqrt(2 * log(20)) * R_A


def test_covering_numbers():
    assert published.matrix_log_covering(2, 3, 4, 5, epsilon=4) == approx(3 * log(80))
    assert published.matrix_log_covering(2, 3, 4, 5, epsilon=4, r=2) == approx(12 * log(80))
    assert published.network_log_covering(NETWORK, 2) == approx(49 * log(400) / 4 * 9 * 13**3)


def test_theorem_1():
    bound = published.iid_bound(NETWORK, 0.1, loss_bound=2, delta=0.1)
    terms = [0.1, 16 / 1000, 36 * S * log(100) / 100, 6 * sqrt(log(20) / 200)]
    assert list(bound.terms.values()) == approx(terms)
    assert (bound.value, bound.kind, bound.vacuous) == (approx(sum(terms)), "as published", True)
    assert 2 * published.rademacher_bound(NETWORK, 2) == approx(terms[1] + terms[2])


def test_theorem_2():
    bound = published.sequential_bound(NETWORK, 0.1, loss_bound=2, delta=0.1)
    terms = [0.1, 16 / 100, 24 * S * log(100) / 100, 2 * sqrt(log(20) / 200)]
    assert list(bound.terms.values()) == approx(terms)


def test_sample_size():
    expected = 8 / 0.5**3 * (16 + 36 * S + 6 * sqrt(log(20) / 2)) ** 3
    assert published.sample_size(NETWORK, 2, epsilon=0.5, delta=0.1) == approx(expected)


def test_cosnet_theorem_1():
    assert published.cosnet_first_log_covering(2, 3, 4, 5, epsilon=4) == approx(3 * log(80))
    assert published.cosnet_layer_log_covering(2, 3, 4, 5, epsilon=4) == approx(18 * log(41))


def test_cosnet_theorem_2():
    sizes = {"frequency_l1": 50, "data_l1": 11, "feature_norm": 9, "features": 8, "width": 10}
    layers = [LayerNorms(2, 16), LayerNorms(3, 81)]
    bound = published.cosnet_bound(
        layers, **sizes, n=100, empirical_risk=0.1, loss_bound=2, delta=0.1
    )
    r = log(201) * pi / 2 * 10 * 81 * 13**3 * (6 / 4) ** 2 + log(400) * 50**2 * 11**2
    terms = [0.1, 16 / 1000, log(1000) * 24 * sqrt(r) / 100, 6 * sqrt(log(20) / 200)]
    assert list(bound.terms.values()) == approx(terms)


def test_a_jump_gives_an_infinite_bound_with_a_reason():
    network = Network([LayerNorms(1, 1), LayerNorms(0, 0, lipschitz=inf)], 4, 0.0, 1)
    bound = published.iid_bound(network, 0, 1)
    assert bound.value == inf
    assert "layer 2" in bound.reason
    with pytest.raises(InputError, match="empirical_risk"):
        published.iid_bound(NETWORK, -1, 1)
