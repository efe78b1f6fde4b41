import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import argand
from argand.estimators.repeats import SeenRows


def noise(seed, n=200, length=24):
    """Random labels: every classifier's true error is one half."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, length)), rng.integers(2, size=n)


@pytest.fixture(scope="module")
def memoriser():
    model = argand.CosCNetClassifier(random_state=0).fit(*noise(0))
    assert model.score(*noise(0)) > 0.7
    return model


def test_is_the_exact_clopper_pearson_bound(memoriser):
    X, _ = noise(1, 100)
    y = memoriser.predict(X)
    y[:10] = 1 - y[:10]
    certificate = argand.certify(memoriser, X, y, delta=0.05)
    assert certificate.test_error == 0.1
    assert stats.binom.cdf(10, 100, certificate.risk_bound) == pytest.approx(0.05)
    assert "independent" in str(certificate)


@pytest.mark.parametrize("copy", [np.array, np.float32, lambda X: X.round(4), np.flipud])
def test_the_training_rows_certify_nothing(memoriser, copy):
    X = copy(noise(0)[0])
    certificate = argand.certify(memoriser, X, memoriser.predict(X))
    assert certificate.risk_bound == 1
    assert "repeats a training row" in certificate.bound.reason


def test_leaked_and_copied_rows_never_tighten_the_bound(memoriser):
    fresh = noise(1, 40)
    clean = argand.certify(memoriser, *fresh).risk_bound
    for extra in ([noise(0)], [fresh] * 9):
        X, y = (np.concatenate(parts) for parts in zip(fresh, *extra, strict=True))
        assert argand.certify(memoriser, X, y).risk_bound >= clean


def small(kind=argand.ComplexMLPClassifier):
    return kind(hidden=(3,), epochs=1, random_state=0)


def test_a_search_over_a_pipeline_recognises_its_training_rows():
    pipeline = make_pipeline(StandardScaler(), PCA(), small())
    search = GridSearchCV(pipeline, {"pca__n_components": [5]}, cv=2).fit(*noise(0))
    assert argand.certify(search, *noise(0)).repeated == 200
    assert argand.certify(search, *noise(1)).repeated == 0


@pytest.mark.parametrize(
    "step",
    [
        PCA(2, svd_solver="randomized", iterated_power=0),
        make_column_transformer((TargetEncoder(), ["0"]), remainder="passthrough"),
    ],
)
def test_a_step_that_disguises_training_rows_needs_them(step):
    X, y = noise(0)
    X = pd.DataFrame(X).rename(columns=str)
    if not isinstance(step, PCA):
        X["0"] = [f"town {row // 2}" for row in range(len(X))]
    model = make_pipeline(step, small()).fit(X, y)
    assert not model[-1].seen_rows_.contains(model[0].transform(X)).all()
    with pytest.raises(argand.InputError, match="training_rows"):
        argand.certify(model, X, y)
    assert argand.certify(model, X, y, training_rows=X).risk_bound == 1


def test_training_rows_add_to_what_an_estimator_remembers():
    (X, y), (tuned_on, _) = noise(0), noise(1)
    model = small(argand.ComplexMLPRegressor).fit(X, y)
    rows = np.concatenate([X[:5], tuned_on[:7], noise(2, 9)[0]])
    assert argand.certify(model, rows, y[:21], training_rows=tuned_on).repeated == 12


def test_repeated_texts_are_recognised():
    texts, y = [f"word{i}" for i in range(40)], np.arange(40) % 2
    model = make_pipeline(CountVectorizer(), KNeighborsClassifier(1)).fit(texts[:30], y[:30])
    assert argand.certify(model, texts[20:], y[20:], training_rows=texts[:30]).repeated == 10


def test_honest_repeats_that_are_wrong_still_count():
    """Half of the distribution is one point with random labels, so the true error is 1/4."""
    rng = np.random.default_rng(0)

    def sample(n):
        X = rng.standard_normal((n, 1)) * rng.integers(2, size=(n, 1))
        return X, np.where(X[:, 0] == 0, rng.integers(2, size=n), X[:, 0] > 0)

    X, y = sample(200)
    model = KNeighborsClassifier(1).fit(X, y)
    assert 0.25 < argand.certify(model, *sample(2000), training_rows=X).risk_bound < 0.35


class Zero(torch.nn.Module):
    def forward(self, x):
        return torch.zeros(len(x))


@pytest.mark.parametrize("group_size", [1, 20])
def test_regression_bound_covers_the_true_clipped_loss(group_size):
    rng, delta = np.random.default_rng(0), 0.2
    truth = 1 - np.exp(-1)  # E min(Y, 1) for an exponential Y
    groups = np.arange(30).repeat(group_size)
    bounds = [
        argand.certify(
            Zero(),
            rng.standard_normal((len(groups), 2)),
            rng.exponential(size=30)[groups],
            delta,
            groups=groups,
            clip=1.0,
            training_rows=np.ones((1, 2)),
        ).risk_bound
        for _ in range(150)
    ]
    assert np.mean(np.less(bounds, truth)) <= delta
    assert np.mean(bounds) < 0.85


def test_the_clip_comes_from_the_training_targets():
    X, _ = noise(0)
    model = argand.CosCNetRegressor().fit(X, 3 * X.mean(1))
    certificate = argand.certify(model, noise(1)[0], np.full(200, 1e6))
    assert certificate.risk_bound == pytest.approx(np.std(3 * X.mean(1)))
    assert certificate.bound.vacuous


def test_misuse_is_named(memoriser):
    X, y = noise(1)
    with pytest.raises(argand.InputError, match="training_rows"):
        argand.certify(KNeighborsClassifier().fit(X, y), X, y)
    with pytest.raises(argand.InputError, match="No held-out label"):
        argand.certify(memoriser, X, y.astype(str))
    with pytest.raises(ValueError, match="delta"):
        argand.certify(memoriser, X, y, delta=1)


@pytest.mark.parametrize("shape", [(1,), (3,), (2, 50)])
def test_new_rows_are_seldom_taken_for_seen_ones(shape):
    seen, new = np.random.default_rng(0).standard_normal((2, 3000, *shape))
    index = SeenRows.of(seen)
    assert index.contains(seen.astype(np.float32)).all()
    assert index.contains(new).mean() < 0.01
