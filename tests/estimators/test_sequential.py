import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, SGDRegressor
from sklearn.naive_bayes import GaussianNB

from argand import InputError, certify_sequential
from argand.bounds import stream_bound


class Memoriser(ClassifierMixin, BaseEstimator):
    """Never wrong on a row that it has seen."""

    def partial_fit(self, X, y, classes=None):
        self.known_ = getattr(self, "known_", {}) | dict(zip(X[:, 0], y, strict=True))
        return self

    fit = partial_fit

    def predict(self, X):
        return [self.known_.get(x, 0) for x in X[:, 0]]


class Echo(RegressorMixin, BaseEstimator):
    def partial_fit(self, X, y):
        self.last_ = y[-1]
        return self

    fit = partial_fit

    def predict(self, X):
        return np.full(len(X), self.last_)


@pytest.mark.parametrize("batch_size", [1, 7])
def test_random_labels_stay_at_chance(batch_size):
    X, y = np.arange(400)[:, None], np.random.default_rng(0).integers(2, size=400)
    model = Memoriser()
    bound = certify_sequential(model, X, y, batch_size=batch_size)
    assert model.score(X, y) == 1
    assert bound.value == stream_bound(y[batch_size:]).value
    assert bound.vacuous


def test_a_learner_is_certified_on_a_data_frame_and_can_go_on():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    X = pd.DataFrame({"x": rng.standard_normal(1000) + 2.563 * y})  # the best error is 0.1
    labels, model = np.array(["no", "yes"])[y], GaussianNB()
    bound = certify_sequential(model, X, labels, batch_size=50)
    assert 0.1 < bound.value < 0.16
    assert bound.terms["rows"] == 950
    later = certify_sequential(model, X[:3] + 0.1, ["no"] * 3)
    assert later.terms["rows"] == 3


def test_complex_losses_are_clipped_and_nan_costs_the_most():
    y = np.array([0, 0.6j, 0.8, np.nan, 9, 19])
    bound = certify_sequential(Echo(), np.zeros((6, 1)), y, clip=2)
    assert bound.terms["mean loss"] == pytest.approx((0.6 + 1 + 2 + 2 + 2) / 5)


def test_tiny_losses_do_not_vanish():
    bound = certify_sequential(Echo(), np.zeros((50, 1)), 2e-200 * np.arange(50), clip=1e-200)
    assert bound.vacuous


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (LogisticRegression(), {}, "no partial_fit"),
        (SGDRegressor(), {}, "pass clip"),
        (GaussianNB(), {"batch_size": 4}, "leaves none"),
        (GaussianNB(), {"batch_size": 0}, "batch_size"),
    ],
)
def test_bad_input_is_refused_before_any_learning(estimator, options, message):
    with pytest.raises(InputError, match=message):
        certify_sequential(estimator, np.eye(4), [0, 1, 0, 1], **options)
    assert not hasattr(estimator, "n_features_in_")
