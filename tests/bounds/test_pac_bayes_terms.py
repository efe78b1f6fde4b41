import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import ndtr, rel_entr

from argand.bounds import pac_bayes_bound
from argand.bounds.pac_bayes import gaussian_argmax_error, label_price


@given(st.floats(-8, 8), st.floats(0.05, 5), st.floats(0.05, 5))
def test_two_classes_have_a_closed_form(gap, own, other):
    (error,) = gaussian_argmax_error(np.array([[gap, 0]]), np.array([[own, other]]), np.array([0]))
    assert 0 <= error - ndtr(-gap / math.hypot(own, other)) <= 2e-8


def test_many_classes_match_adaptive_quadrature():
    rng = np.random.default_rng(0)
    means, deviations = rng.standard_normal((6, 30)), np.exp(rng.standard_normal((6, 30)) / 2)
    labels = means.argmax(axis=1)
    errors = gaussian_argmax_error(means, deviations, labels)
    for m, s, y, error in zip(means, deviations, labels, errors, strict=True):

        def density(z, m=m, s=s, y=y):
            wins = np.delete(ndtr((m[y] + s[y] * z - m) / s), y).prod()
            return wins * math.exp(-z * z / 2) / math.sqrt(2 * math.pi)

        assert 0 <= error - (1 - quad(density, -9, 9, epsabs=1e-11)[0]) <= 2e-8


def test_equal_logits_err_at_chance():
    errors = gaussian_argmax_error(np.zeros((1, 200)), np.ones((1, 200)), np.array([3]))
    assert errors == pytest.approx(199 / 200, abs=2e-8)


def test_label_price_is_the_chance_that_k_rows_show_all_labels():
    shares = np.array([0.7, 0.2, 0.1])
    draws = [rows for rows in itertools.product(range(3), repeat=3) if len(set(rows)) == 3]
    chance = sum(shares[list(rows)].prod() for rows in draws)
    assert label_price(shares) == pytest.approx(-math.log(chance / 6))


def test_spent_rows_leave_the_sample_with_no_errors():
    p, q = pac_bayes_bound(0.09, 20, n=1000, delta=0.1, spent=100), 0.1
    assert rel_entr(q, p) + rel_entr(1 - q, 1 - p) == pytest.approx((20 + math.log(600)) / 900)
    assert pac_bayes_bound(0, 0, n=10, spent=10) == pac_bayes_bound(0.6, 0, n=10, spent=5) == 1


@given(st.floats(0, 1), st.floats(0, 100), st.integers(2, 1000), st.integers(0, 20))
def test_undercounting_rows_is_safe(risk, divergence, n, spent):
    fewer, more = (pac_bayes_bound(risk, divergence, count, spent=spent) for count in (n, n + 1))
    assert more <= fewer + 1e-12
