import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr
from scipy.stats import binom

from argand import InputError
from argand.bounds import bounded_mean_bound, clopper_pearson, kl_inverse, stream_bound


@given(st.integers(1, 10**6), st.floats(0, 0.999), st.floats(1e-9, 0.5))
def test_clopper_pearson_inverts_the_binomial_tail(n, rate, delta):
    errors = int(rate * n)
    bound = clopper_pearson(errors, n, delta)
    assert binom.cdf(errors, n, bound) == pytest.approx(delta, rel=1e-4)
    assert bound <= bounded_mean_bound(errors / n, n, delta) + 1e-12


def test_clopper_pearson_covers_every_rate_exactly():
    limits = np.array([clopper_pearson(errors, 30) for errors in range(31)])
    failures = [binom.pmf(range(31), 30, rate)[limits < rate].sum() for rate in limits[:-1] + 1e-9]
    assert 0.0499 < min(failures) <= max(failures) <= 0.05


@given(st.floats(0, 0.8), st.floats(1e-6, 1))
def test_kl_inverse_meets_its_budget(mean, budget):
    p = kl_inverse(mean, budget)
    assert p > mean
    assert rel_entr(mean, p) + rel_entr(1 - mean, 1 - p) == pytest.approx(budget, rel=1e-6)


def test_edges():
    assert clopper_pearson(7, 7) == bounded_mean_bound(1, 7) == kl_inverse(0.3, np.inf) == 1
    assert bounded_mean_bound(0, 100) == pytest.approx(1 - 0.05**0.01)


def test_stream_bound_clips_scales_and_reads_any_iterable():
    plain = stream_bound([0, 1, 0.5, 0] * 100)
    scaled = stream_bound(iter([0, np.inf, 2, 0] * 100), loss_bound=4)
    assert scaled.value == pytest.approx(4 * plain.value)
    assert bounded_mean_bound(0.375, 400) < plain.value < 0.47


def test_stream_bound_beats_azuma_when_losses_are_rare():
    losses = np.arange(10_000) % 100 == 0
    assert stream_bound(losses).value - 0.01 < np.sqrt(np.log(20) / 20_000) / 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: clopper_pearson(3, 2),
        lambda: clopper_pearson(0.5, 2),
        lambda: clopper_pearson(0, 0),
        lambda: clopper_pearson(0, 5, delta=95),
        lambda: bounded_mean_bound(1.5, 5),
        lambda: bounded_mean_bound(np.nan, 5),
        lambda: stream_bound([]),
        lambda: stream_bound([0, np.nan]),
        lambda: stream_bound([-1]),
        lambda: stream_bound([1], loss_bound=np.inf),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()
