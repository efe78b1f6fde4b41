"""The forms in which rows, labels and targets reach an estimator."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import r2_score

import argand

rng = np.random.default_rng(0)
REAL = rng.standard_normal((24, 6))
COMPLEX = REAL + 1j * rng.standard_normal(REAL.shape)
LABELS = np.arange(24) % 2
MASK = np.eye(24, 6, dtype=bool)
MIXED = pd.DataFrame({"z": COMPLEX[:, 0], "flag": LABELS > 0})


def mlp(kind=argand.ComplexMLPClassifier):
    return kind(hidden=(3,), epochs=1, random_state=0)


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        (torch.tensor(REAL, requires_grad=True), REAL),
        (torch.tensor(REAL).round().bfloat16(), REAL.round()),
        (torch.tensor(COMPLEX).conj(), COMPLEX.conj()),
        (COMPLEX.astype(">c16"), COMPLEX),
        (MIXED, MIXED.to_numpy(complex)),
    ],
)
def test_each_form_of_rows_gives_the_same_model(given, plain):
    expected = mlp().fit(plain, LABELS).predict_proba(plain)
    np.testing.assert_allclose(mlp().fit(given, LABELS).predict_proba(given), expected, atol=1e-6)


def test_a_masked_value_is_a_gap():
    masked = np.ma.masked_greater(np.where(MASK, 1e36, REAL), 1e30)
    model = argand.CosCNetClassifier(random_state=0).fit(REAL, LABELS)
    np.testing.assert_array_equal(
        model.predict_proba(masked), model.predict_proba(np.where(MASK, np.nan, REAL))
    )


def test_a_table_serves_as_one_channel():
    model = mlp().fit(REAL[:, None], LABELS)
    np.testing.assert_array_equal(model.predict(pd.DataFrame(REAL)), model.predict(REAL))


def test_numbers_held_as_objects_are_labels():
    assert mlp().fit(REAL, LABELS.astype(object)).classes_.tolist() == [0, 1]


@pytest.mark.parametrize("odd", [None, np.nan, pd.NA, 1])
@pytest.mark.parametrize("form", [list, pd.Series])
def test_a_missing_label_is_no_class(odd, form):
    with pytest.raises(argand.InputError, match="row 3 "):
        mlp().fit(REAL[:4], form(["a", "b", odd, "a"]))


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (REAL, LABELS[1:]),
        (REAL, LABELS + 0.5),
        (REAL, LABELS.astype(bytes)),
        (REAL[0], LABELS[:6]),
        ([[1, 2], [3]], [0, 1]),
        ([["a"], ["b"]], [0, 1]),
    ],
)
def test_a_failed_fit_is_an_input_error_and_keeps_the_model(X, y):
    model = mlp().fit(COMPLEX, LABELS)
    before = model.predict_proba(COMPLEX)
    with pytest.raises(argand.InputError):
        model.fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(COMPLEX), before)


def test_a_bad_seed_is_an_input_error():
    with pytest.raises(argand.InputError, match="Seed"):
        mlp().set_params(random_state=-1).fit(REAL, LABELS)


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_the_score_is_r2_in_any_unit(unit):
    targets = np.c_[REAL[:, :2], np.zeros(24)]
    model = mlp(argand.ComplexMLPRegressor).fit(REAL, targets * unit)
    expected = r2_score(targets[:, :2], model.predict(REAL)[:, :2] / unit) * 2 / 3
    assert model.score(REAL, targets * unit) == pytest.approx(expected)


def test_numpy_numbers_from_a_search_can_be_saved(tmp_path):
    model = mlp().set_params(hidden=(np.int64(3),)).fit(REAL, LABELS)
    argand.save(model, tmp_path)
    np.testing.assert_array_equal(argand.load(tmp_path).predict(REAL), model.predict(REAL))


def test_a_system_takes_tensors_and_is_not_measured_against_silence():
    model = argand.SeriesToSeriesRegressor(memory=1, epochs=1).fit(COMPLEX, COMPLEX)
    np.testing.assert_array_equal(
        model.predict(torch.tensor(COMPLEX).conj()), model.predict(COMPLEX.conj())
    )
    with pytest.raises(argand.InputError, match="no power"):
        model.nmse(COMPLEX, 0 * COMPLEX)


def test_labels_of_numpys_other_types():
    words = np.array(["cat", "dog"], np.dtypes.StringDType())[LABELS]
    assert mlp().fit(REAL, words).classes_.tolist() == ["cat", "dog"]
    with pytest.raises(argand.InputError, match="dates"):
        mlp().fit(REAL, LABELS.astype("datetime64[D]"))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_subnormal_complex_values_are_learned():
    X, y = 1e-310 * COMPLEX, 1e-310 * COMPLEX[:, 0]
    model = argand.CosNetRegressor(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9 > 0 > model.score(X, -y)
