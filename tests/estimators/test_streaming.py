import pickle

import numpy as np
import pytest

import argand
from argand import CosNetClassifier, CosNetRegressor, InputError
from argand.estimators import streaming


@pytest.fixture
def table():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    return 1e6 + 1e-3 * X, 50 + 1e3 * (np.sin(2 * X[:, 0]) + X[:, 1])


def feed(model, X, y, cuts, **options):
    for rows, targets in zip(np.split(X, cuts), np.split(y, cuts), strict=True):
        model.partial_fit(rows, targets, **options)
    return model


def test_learns_from_a_first_batch_of_one_row(table, monkeypatch):
    monkeypatch.setattr(streaming, "MEMORY", 200)
    X, y = table
    model = feed(CosNetRegressor(random_state=0), X[:2500], y[:2500], [1, 2, 10, 100, 300, 1500])
    assert model.score(X[2500:], y[2500:]) > 0.95
    assert model.n_rows_seen_ == 2500
    assert model.loss_clip_ == pytest.approx(y[:2500].std(), rel=1e-5)
    seen = model.seen_rows_.contains(X)
    assert seen[:2500].all() and seen[2500:].mean() < 0.01
    assert argand.certify(model, X[:2500], y[:2500]).bound.vacuous


def test_classifies_complex_rows_one_at_a_time():
    X = np.random.default_rng(0).normal(size=(400, 2)).view(complex)
    y = np.where(abs(X[:, 0]) > 1.2, "outer", "inner")
    model = CosNetClassifier(random_state=0)
    feed(model, X[:200], y[:200], range(1, 200), classes=["outer", "inner"])
    assert model.score(X[200:], y[200:]) > 0.9


def test_carries_on_from_a_fit_and_from_a_saved_model(table, tmp_path):
    X, y = table
    model = CosNetRegressor(epochs=0, random_state=0).fit(X[:150], y[:150])
    assert model.partial_fit(X[150:160], y[150:160]).score(X[2500:], y[2500:]) > 0.98
    argand.save(model, tmp_path)
    loaded = argand.load(tmp_path)
    assert not hasattr(loaded, "_recent")
    shifted = y + 500
    assert loaded.partial_fit(X[160:2500], shifted[160:2500]).score(X[2500:], shifted[2500:]) > 0.97
    assert loaded.seen_rows_.contains(X[:2500]).all()
    assert loaded.module_.config == model.module_.config


def test_a_pickled_stream_carries_on_alike_and_fit_starts_afresh(table):
    X, y = table
    model = CosNetRegressor(epochs=0, random_state=0).partial_fit(X[:50], y[:50])
    twin = pickle.loads(pickle.dumps(model))
    first, second = (m.partial_fit(X[50:99], y[50:99]).predict(X) for m in (model, twin))
    np.testing.assert_array_equal(first, second)
    model.fit(X[100:120], y[100:120]).partial_fit(X[120:121], y[120:121])
    assert model.n_rows_seen_ == 21 and not model.seen_rows_.contains(X[:99]).any()


def test_a_bad_batch_is_refused_and_changes_nothing():
    X = np.eye(3)
    with pytest.raises(InputError, match="classes must be passed"):
        CosNetClassifier().partial_fit(X, [0, 1, 1])
    with pytest.raises(InputError, match="label 2"):
        CosNetClassifier().partial_fit(X, [0, 1, 2], classes=[0, 1])
    model = CosNetRegressor().partial_fit(X, [1.0, 2.0, 3.0])
    before = model.predict(X)
    for y in ([1j, 2, 3], np.ones((3, 2)), [1, np.nan, 2], [1, 2]):
        with pytest.raises(ValueError, match=r"as before|NaN|inconsistent"):
            model.partial_fit(X, y)
    np.testing.assert_array_equal(model.predict(X), before)
    assert model.n_rows_seen_ == 3
