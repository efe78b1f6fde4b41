import numpy as np
import pytest
import torch
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import argand
from argand import CosCNetClassifier, CosCNetRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tones(rng, n=120, length=64):
    """Noisy tones of two pitches, each with a random shift."""
    y = np.arange(n) % 2
    x = np.sin((0.4 + 0.3 * y[:, None]) * np.arange(length) + rng.uniform(0, 7, (n, 1)))
    return x + 0.3 * rng.standard_normal(x.shape), y


def keyed(rng, n=160):
    """BPSK and QPSK bursts, all at the same carrier phase."""
    y = np.arange(n) % 2
    symbols = np.exp(2j * np.pi * rng.integers(4, size=(n, 32)) / (2 + 2 * y[:, None]))
    return symbols.repeat(2, 1) + 0.1 * rng.standard_normal((n, 128)).view(complex), y


def held_out_score(model, X, y):
    half = len(y) // 2
    return model.set_params(random_state=0).fit(X[:half], y[:half]).score(X[half:], y[half:])


@parametrize_with_checks(
    [CosCNetClassifier(), CosCNetRegressor()],
    expected_failed_checks=lambda _: {"check_complex_data": "complex input is taken"},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_works_in_a_searched_pipeline(rng):
    X, y = tones(rng)
    pipeline = make_pipeline(StandardScaler(), CosCNetClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True, False]}, cv=2)
    assert search.fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95
    assert argand.certify(search, X[:60], y[:60]).repeated == 60


def test_the_module_is_what_predicts(rng):
    X, y = tones(rng)
    model = CosCNetClassifier().fit(X, np.array(["low", "high"])[y])
    logits = model.module_(torch.tensor(X)).detach()
    np.testing.assert_allclose(logits.softmax(1), model.predict_proba(X))


def test_finds_the_one_channel_that_matters(rng):
    X, y = tones(rng)
    channels = 1000 * rng.standard_normal((len(X), 5, X.shape[1]))
    channels[:, 3] = X
    assert held_out_score(CosCNetClassifier(), channels, y) > 0.95


def test_images_keep_position(rng):
    y = np.arange(80) % 2
    images = rng.integers(0, 80, (80, 3, 12, 14), dtype=np.uint8)
    for image, label in zip(images, y, strict=True):
        image[:, 2 + 6 * label : 4 + 6 * label, 6:8] = 255
    assert held_out_score(CosCNetClassifier(), images, y) > 0.95


def test_a_carrier_phase_unseen_in_training_changes_nothing(rng):
    X, y = keyed(rng)
    model = CosCNetClassifier()
    assert held_out_score(model, X, y) > 0.95
    turned = X * np.exp(1j * rng.uniform(0, 7, (len(X), 1)))
    np.testing.assert_allclose(model.predict_proba(turned), model.predict_proba(X), atol=1e-3)


def test_a_target_that_turns_with_the_carrier_is_learned(rng):
    gains = rng.standard_normal((300, 2)).view(complex)
    X = gains * np.exp(0.2j * np.arange(32)) + 0.05 * rng.standard_normal((300, 64)).view(complex)
    model = CosCNetRegressor()
    assert held_out_score(model, X, gains[:, 0]) > 0.95
    assert model.phase_ == "absolute"


def test_several_targets(rng):
    y = rng.uniform([0.3, 100], [0.9, 300], (200, 2))
    X = y[:, 1:] * np.sin(y[:, :1] * np.arange(64) + rng.uniform(0, 7, (200, 1)))
    assert held_out_score(CosCNetRegressor(), X, y) > 0.95


@pytest.mark.parametrize("make", [tones, keyed])
def test_unequal_lengths_and_gaps(rng, make):
    X, y = make(rng)
    X[rng.random(X.shape) < 0.1] = np.nan
    series = [x[: rng.integers(35, 60)] for x in X]
    model = CosCNetClassifier()
    assert held_out_score(model, series, y) > 0.9
    assert model.score(X, y) > 0.9  # longer than any training row
    np.testing.assert_allclose(
        model.predict_proba(series[:1]), model.predict_proba(series)[:1], atol=1e-3
    )


@pytest.mark.parametrize("scale, offset", [(1e30, 0), (1e-30, 0), (1e200, 0), (1, 1e9)])
def test_units_do_not_matter(rng, scale, offset):
    X, y = tones(rng)
    plain = CosCNetClassifier(random_state=0).fit(X, y).predict_proba(X)
    moved = X * scale + offset
    model = CosCNetClassifier(random_state=0).fit(moved, y)
    np.testing.assert_allclose(model.predict_proba(moved), plain, atol=1e-3)


@pytest.mark.parametrize("make", [tones, keyed])
def test_a_fill_value_in_one_row_spoils_neither_model_nor_certificate(rng, make):
    X, y = make(rng)
    X[3, 10] = 1e30
    model = CosCNetClassifier(random_state=0).fit(X[:60], y[:60])
    assert argand.certify(model, X[60:], y[60:]).risk_bound < 0.15


@pytest.mark.parametrize("length", [1, 2, 30])
@pytest.mark.parametrize("spread", [0, 1, 1j])
def test_degenerate_data_gives_sound_probabilities(rng, length, spread):
    X = 5 + spread * rng.standard_normal((7, length))
    model = CosCNetClassifier().fit(X, [0, 0, 0, 1, 1, 1, 2])
    for rows in (X, X * 1e300, X * 1e-300):
        np.testing.assert_allclose(model.predict_proba(rows).sum(1), 1)


def test_gradient_training_moves_the_filters_and_lowers_the_loss(rng):
    X, y = tones(rng)
    closed = CosCNetClassifier(random_state=0).fit(X[:60], y[:60])
    trained = CosCNetClassifier(solver="gradient", epochs=4)
    assert held_out_score(trained, X, y) > 0.95
    assert trained.history_[-1]["loss"] < trained.history_[0]["loss"]
    filters = [model.module_.network.bank.frequencies for model in (closed, trained)]
    assert not torch.equal(*filters)


def test_bad_input_is_named(rng):
    X, y = tones(rng)
    model = CosCNetClassifier().fit(X, y)
    with pytest.raises(argand.InputError, match="63 features"):
        model.predict(X[:, 1:])
    with pytest.raises(argand.InputError, match="complex"):
        model.predict(X * 1j)
    with pytest.raises(argand.InputError, match="one class"):
        CosCNetClassifier().fit(X, 0 * y)
    X[4, 6] = np.inf
    with pytest.raises(argand.InputError, match="infinity in row 5, at position 7"):
        model.predict(X)
    X[4] = np.nan
    with pytest.raises(argand.InputError, match=r"Row 5 .* all NaN"):
        model.predict(X)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(rng):
    X, y = tones(rng)
    model = CosCNetClassifier(device="cuda")
    assert held_out_score(model, X, y) > 0.95
    on_gpu = model.predict_proba(X)
    model.module_.cpu()
    np.testing.assert_allclose(model.predict_proba(X), on_gpu, atol=1e-3)
