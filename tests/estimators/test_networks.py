import numpy as np
import pytest
import torch

import argand
from argand import (
    ComplexCNNClassifier,
    ComplexCNNRegressor,
    ComplexMLPClassifier,
    ComplexMLPRegressor,
    InputError,
)
from argand.estimators import gradient
from argand.training import saved_history

SMALL = {"hidden": (16,), "batch_size": 16, "learning_rate": 1e-2, "random_state": 0}
CNN = {"stages": ((4,),), "kernel_size": 3, **SMALL}


def stripes(count, seed):
    """8-bit images with a bright row or a bright column."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 100, (count, 1, 6, 6), dtype=np.uint8)
    upright = rng.random(count) < 0.5
    images[upright, 0, :, 2] = images[~upright, 0, 3, :] = 255
    return images, np.where(upright, "column", "row")


@pytest.mark.parametrize(
    "model", [ComplexCNNClassifier(epochs=6, **CNN), ComplexMLPClassifier(epochs=6, **SMALL)]
)
def test_images_stay_bytes_and_the_model_survives_saving(model, tmp_path, monkeypatch):
    (X, y), (unseen, truth) = stripes(96, 0), stripes(50, 1)
    given, train = [], gradient.train
    monkeypatch.setattr(gradient, "train", lambda *a, **k: given.append(a[1]) or train(*a, **k))
    assert model.fit(X, y).score(unseen, truth) > 0.95
    assert given[0].dtype == torch.uint8 and given[0].data_ptr() == X.ctypes.data
    argand.save(model, tmp_path)
    loaded = argand.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(unseen), model.predict_proba(unseen))


@pytest.mark.parametrize(
    "model", [ComplexCNNRegressor(epochs=15, **CNN), ComplexMLPRegressor(epochs=15, **SMALL)]
)
def test_complex_series_give_complex_targets(model):
    rng = np.random.default_rng(0)
    y = rng.normal(size=300) + 1j * rng.normal(size=300)
    X = 1e30 * (y[:, None] * np.exp(1j * np.arange(12)) + 0.05 * rng.normal(size=(300, 12)))
    assert model.fit(X[:200], 1e-30 * y[:200]).score(X[200:], 1e-30 * y[200:]) > 0.85


def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path, monkeypatch):
    X, y = stripes(64, 0)
    options = {"epochs": 4, "checkpoint": tmp_path / "run", **SMALL}
    whole = ComplexMLPClassifier(**options).fit(X, y)

    def interrupt(epoch):
        if epoch == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        train = gradient.train
        patch.setattr(gradient, "train", lambda *a, **k: train(*a, on_epoch=interrupt, **k))
        ComplexMLPClassifier(**options).fit(X, y)
    assert 1 <= len(saved_history(tmp_path / "run")) <= 2
    # With no seed the initial weights differ, so only the checkpoint can give this result.
    resumed = ComplexMLPClassifier(**options | {"random_state": None}, resume=True).fit(X, y)
    np.testing.assert_array_equal(resumed.predict_proba(X), whole.predict_proba(X))
    with pytest.raises(InputError, match="different run"):
        ComplexMLPClassifier(**options, resume=True).fit(X[1:], y[1:])


def test_the_default_cnn_has_a_finite_lipschitz_constant():
    X, y = stripes(16, 0)
    model = ComplexCNNClassifier(epochs=1, hidden=(8,)).fit(X, y)
    assert np.isfinite(argand.analyze(model.module_, torch.from_numpy(X).float()).lipschitz)
