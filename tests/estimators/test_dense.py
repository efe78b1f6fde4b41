import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import argand
from argand import CosNetClassifier, CosNetRegressor, InputError
from argand.estimators import gradient, spectrum
from argand.training import saved_history


@pytest.fixture
def hasty(monkeypatch):
    """For tests of conventions, which fit many times and need little accuracy."""
    monkeypatch.setattr(spectrum, "STEPS", 3)
    monkeypatch.setattr(spectrum, "TONES", 32)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(spectrum, "BLOCK", 128)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def rmse(model, X, y):
    return np.sqrt(np.mean(abs(model.predict(X) - y) ** 2))


@parametrize_with_checks(
    [CosNetClassifier(epochs=2), CosNetRegressor(epochs=2)],
    expected_failed_checks=lambda _: {"check_complex_data": "Complex input is supported."},
)
def test_scikit_learn_conventions(estimator, check, hasty):
    check(estimator)


def test_works_in_a_pipeline_inside_a_search(hasty):
    X = normal(150, 3)
    pipeline = make_pipeline(StandardScaler(), CosNetClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"cosnetclassifier__epochs": [0, 2]}, cv=2)
    assert search.fit(X, X[:, 0] > 0).best_score_ > 0.85


def test_complex_rows_give_several_complex_targets():
    X = normal(300, 2) + 1j * normal(300, 2, seed=1)
    y = np.stack([X[:, 0] ** 2, 1j * X[:, 1].conj() + 5], 1)
    model = CosNetRegressor(epochs=0, random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.98
    parts = model.module_(torch.from_numpy(X)).detach().numpy()
    np.testing.assert_allclose(parts.view(complex), model.predict(X))


def test_units_and_constant_columns_do_not_matter():
    X = normal(250, 2)
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    X = np.c_[1e30 * X[:, 0], 1 + 1e-9 * X[:, 1], np.zeros(250), np.full(250, 1e-30)]
    model = CosNetRegressor(random_state=0).fit(X[:150], 1e-30 * y[:150])
    assert rmse(model, X[150:], 1e-30 * y[150:]) < 0.1e-30
    assert np.isfinite(model.predict(np.full((1, 4), 1e300))).all()


@pytest.mark.parametrize(("count", "value"), [(1, 1e12), (30, -9999)])
def test_stray_values_do_not_hide_their_column(count, value):
    X = normal(250, 2)
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    X[:count, 0] = value
    model = CosNetRegressor(epochs=20, random_state=0).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.9
    assert model.predict([[value, 1]]) == model.predict([[2 * value, 1]])


def test_single_precision_gives_nearly_the_same_model(hasty):
    X = normal(40, 2)
    model = CosNetRegressor(random_state=0).fit(X, X[:, 0])
    before = model.predict(X)
    model.module_.network.float()
    np.testing.assert_allclose(model.predict(X), before, atol=1e-4)
    assert model.partial_fit(X, X[:, 0]).score(X, X[:, 0]) > 0.95


@pytest.mark.parametrize("rows", [1, 2, 3, 70])
def test_tiny_and_constant_tables_give_the_mean(rows, hasty):
    y = np.arange(rows, dtype=float)
    flat = CosNetRegressor(epochs=2, random_state=0).fit(np.ones((rows, 2)), y)
    assert flat.predict([[1, 1]]) == pytest.approx(y.mean(), abs=0.2 * y.std() + 1e-6)
    constant = CosNetRegressor(epochs=2, random_state=0).fit(normal(rows, 2), np.full(rows, 7.0))
    assert constant.predict(normal(3, 2, seed=1)) == pytest.approx(7)


def test_a_class_with_one_row_leaves_the_others_alone():
    X = normal(200, 2)
    y = np.where(X[:, 0] > 0, "b", "a")
    y[0] = "c"
    model = CosNetClassifier(random_state=0).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.92
    assert np.isfinite(model.decision_function(X)).all() and len(model.classes_) == 3


def test_probabilities_are_near_the_true_ones(small_blocks):
    X = normal(1500, 3)
    truth = expit(2 * X[:, 0] - X[:, 1])
    y = np.random.default_rng(1).random(1500) < truth
    model = CosNetClassifier(epochs=10, random_state=0).fit(X[:500], y[:500])
    assert abs(model.predict_proba(X[500:])[:, 1] - truth[500:]).mean() < 0.07


def test_finds_two_columns_among_hundreds(small_blocks):
    X = normal(500, 300)
    y = 2 * X[:, 7] + X[:, 200] + 0.1 * normal(500, seed=1)
    model = CosNetRegressor(epochs=0, random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95


def test_trained_frequencies_find_a_direction_that_no_column_gives(small_blocks):
    X = normal(1000, 16)
    y = np.sin(X.sum(1) * 0.6)
    solved, trained = (
        CosNetRegressor(epochs=epochs, random_state=0).fit(X[:600], y[:600]) for epochs in (0, 100)
    )
    assert rmse(trained, X[600:], y[600:]) < 0.3 * rmse(solved, X[600:], y[600:])


def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path, monkeypatch, hasty):
    X = normal(100, 3)
    y = np.sin(X.sum(1))
    options = {"epochs": 6, "random_state": 0, "checkpoint": tmp_path / "run"}
    whole, train = CosNetRegressor(**options).fit(X, y), gradient.train

    def interrupted(*arguments, on_epoch, **keywords):
        def watch(epoch):
            if epoch == 4:
                raise KeyboardInterrupt
            return on_epoch(epoch)

        return train(*arguments, on_epoch=watch, **keywords)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gradient, "train", interrupted)
        CosNetRegressor(**options).fit(X, y)
    assert 1 <= len(saved_history(tmp_path / "run")) <= 3
    resumed = CosNetRegressor(**options, resume=True).fit(X, y)
    assert resumed.history_ == whole.history_
    np.testing.assert_array_equal(resumed.predict(X), whole.predict(X))
    with pytest.raises(InputError, match="different run"):
        CosNetRegressor(**options, resume=True).fit(X, -y)
    argand.save(resumed, tmp_path / "model")
    np.testing.assert_array_equal(argand.load(tmp_path / "model").predict(X), whole.predict(X))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_fits_and_streams_on_cuda():
    X = normal(700, 3)
    model = CosNetClassifier(device="cuda", random_state=0).fit(X[:600], X[:600, 0] > 0)
    assert model.partial_fit(X[:9], X[:9, 0] > 0).score(X[600:], X[600:, 0] > 0) > 0.9
    assert next(model.module_.parameters()).is_cuda
