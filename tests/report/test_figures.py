import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

import argand
from argand.bounds import Bound
from argand.report import plots, wording
from argand.report.confusion import Confusion
from argand.report.frequencies import band_reliance, column_chart

RANDOM = np.random.default_rng(0)


def peak(respond, rows):
    edges, heights = band_reliance(respond, rows)
    return edges[heights.argmax()], edges[heights.argmax() + 1]


@pytest.mark.parametrize("tone", [0.02, 0.3])
def test_the_tone_that_separates_the_classes_is_the_peak(tone):
    y, time = np.arange(60) % 2, np.arange(100)
    wave, decoy = (np.sin(2 * np.pi * (f * time + RANDOM.random((60, 1)))) for f in (tone, 0.11))
    X = y[:, None] * wave + 2 * decoy + RANDOM.normal(0, 0.3, (60, 100))
    low, high = peak(argand.CosCNetClassifier(random_state=0).fit(X, y).decision_function, X)
    assert low <= tone <= high


def test_a_complex_filter_shows_on_its_own_side_of_zero():
    rows = RANDOM.normal(size=(8, 2, 128)).view(complex)
    low, high = peak(lambda X: X[:, 1] @ np.exp(2j * np.pi * 0.25 * np.arange(64)), rows)
    assert low <= -0.25 <= high < 0


def test_images_are_measured_in_rings():
    rows = RANDOM.integers(100, 156, (8, 1, 20, 20), dtype=np.uint8)
    stripes = np.cos(2 * np.pi * (0.15 * np.arange(20) + 0.2 * np.arange(20)[:, None]))
    low, high = peak(lambda X: (X * stripes).sum((1, 2, 3)), rows)
    assert low <= 0.25 <= high


def test_columns_count_by_the_square_of_their_effect():
    rows = RANDOM.normal(size=(128, 1)) * [1, 1, 1]
    bars = column_chart(lambda X: X @ [1, 0, -2], rows, ["a", "b", "c"]).bars
    assert bars == [("c", 1), ("a", pytest.approx(0.25)), ("b", 0)]


def test_confusion_matches_scikit_learn():
    truth, predicted = RANDOM.integers(6, size=200), RANDOM.integers(5, size=200)
    found = np.zeros((6, 6), int)
    for place, cell in Confusion.of(np.arange(5), truth, predicted).cells.items():
        found[place] = cell.rows
    assert np.array_equal(found, confusion_matrix(truth, predicted))


@given(st.floats(1e-12, 1), st.booleans())
def test_a_printed_bound_is_never_below_the_bound(value, rate):
    shown = float(wording.risk(value, rate=rate).rstrip("%")) / (100 if rate else 1)
    assert value * (1 - 1e-15) <= shown <= value * 1.011


def test_rounding_claims_no_certainty():
    assert wording.percent(0.99999) != "100%"
    assert (wording.confidence(1e-9), wording.confidence(0.1)) == ("99.9999999%", "90%")
    assert "vacuous" in wording.guarantee(Bound("b", "certified", 0.5, 0.5, 0.05), rate=True)


@given(st.lists(st.floats(-1e200, 1e200, allow_subnormal=False), min_size=1, max_size=3))
def test_ticks_stand_where_their_text_says(values):
    axis = plots.Axis.around("x", np.array(values))
    assert 2 <= len(axis.ticks) <= 6
    for place, text in axis.ticks:
        assert math.isclose(axis.place(float(text.replace("−", "-"))), place, abs_tol=1e-3)
        assert -1e-6 <= place <= 1 + 1e-6
