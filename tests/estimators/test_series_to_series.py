import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import argand
from argand import InputError, SeriesToSeriesRegressor
from argand.estimators import series_to_series
from argand.models import EnvelopeFilter

SMALL = {"memory": 6, "filters": 4, "random_state": 0}


def noise(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def amplifier(length, seed):
    """Saleh's model between two short filters, on band-limited noise."""
    rng = np.random.default_rng(seed)
    x = np.convolve(noise(rng, length), np.hanning(9) / 5, "same")
    z = np.convolve(x, [0.1j, 1, -0.15], "same")
    power = abs(z) ** 2
    y = np.convolve(z / (1 + power) * np.exp(1j * power / (1 + power)), [0, 1, 0.2j], "same")
    return x, y + 1e-3 * noise(rng, length)


def linear_nmse(x, y):
    taps = np.stack([np.roll(x, k) for k in range(-8, 9)], 1)[8:-8]
    return 10 * np.log10(np.linalg.lstsq(taps, y[8:-8])[1][0] / np.sum(abs(y[8:-8]) ** 2))


@pytest.fixture(scope="module")
def model():
    return SeriesToSeriesRegressor(epochs=60, **SMALL).fit(*amplifier(6000, 0))


def test_beats_the_best_linear_filter_by_far(model):
    x, y = amplifier(3000, 1)
    by_hand = 10 * np.log10(
        np.sum(abs(model.predict(x) - y)[8:-8] ** 2) / np.sum(abs(y[8:-8]) ** 2)
    )
    assert model.nmse(x, y, margin=8) == pytest.approx(by_hand)
    assert by_hand < linear_nmse(x, y) - 12
    assert 0.99 < model.score(x, y) < 1


@given(st.floats(0, 6.28), st.integers(0, 9), st.integers(1, 3), st.integers(1, 30))
def test_filter_turns_with_the_phase_and_keeps_to_its_memory(angle, memory, channels, length):
    network = EnvelopeFilter(channels, 2, memory=memory, filters=3).double()
    x = torch.randn(2, channels, length + memory + 1, dtype=torch.complex128)
    y, turn = network(x), complex(np.exp(1j * angle))
    assert y.shape == (2, 2, x.shape[-1])
    torch.testing.assert_close(network(turn * x), turn * y)
    torch.testing.assert_close(network(x[..., :-1])[..., :length], y[..., :length])


def test_pieces_join_without_a_seam(model, monkeypatch):
    x = amplifier(500, 2)[0].reshape(2, 250)
    whole = model.predict(x)
    monkeypatch.setattr(series_to_series, "PIECE", 37)
    np.testing.assert_allclose(model.predict(x), whole, atol=1e-5)
    np.testing.assert_allclose(model.predict(x[1]), whole[1], atol=1e-5)


def test_channels_keep_their_own_units_through_saving(tmp_path):
    x = noise(np.random.default_rng(0), 200, 3, 16)
    y = np.stack([1e30 * x[:, 0], 1e22j * (x[:, 1] + x[:, 2])], 1)
    model = SeriesToSeriesRegressor(epochs=60, **SMALL).fit(1e-30 * x, y)
    predicted = model.predict(1e-30 * x)
    assert (np.std(predicted - y, (0, 2)) < 0.1 * np.std(y, (0, 2))).all()
    argand.save(model, tmp_path)
    np.testing.assert_array_equal(argand.load(tmp_path).predict(1e-30 * x), predicted)


@pytest.mark.parametrize("shape", [(600,), (20, 30)])
def test_dependent_samples_get_no_certificate(model, shape):
    x, y = (series.reshape(shape) for series in amplifier(600, 3))
    for options in ({}, {"training_rows": x + 1, "clip": 1.0}):
        with pytest.raises(InputError, match="depend on each other"):
            argand.certify(model, x, y, **options)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ones(9), "must be complex"),
        (np.ones(8, complex), "a sample for each"),
        (np.ones((9, 1), complex), "series of one sample"),
        (np.array([1j, np.nan] * 4), r"X\[1\] is NaN"),
        (np.ones(0, complex), "should be"),
    ],
)
def test_bad_series_are_named(x, message):
    with pytest.raises(InputError, match=message):
        SeriesToSeriesRegressor().fit(x, np.ones(9, complex))


def test_tutorial_runs_on_a_simulated_amplifier(tmp_path, monkeypatch, capsys):
    for seed, part in enumerate(["train", "val", "test"]):
        for side, series in zip(["input", "output"], amplifier(3000, seed), strict=True):
            table = pd.DataFrame({"I": series.real, "Q": series.imag})
            table.to_csv(tmp_path / f"{part}_{side}.csv.gz", index=False)
    script = Path(__file__).parents[2] / "examples" / "amplifier.py"
    monkeypatch.setattr(series_to_series, "STEPS", 200)
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path), str(tmp_path / "model")])
    runpy.run_path(str(script))
    printed = float(capsys.readouterr().out.split("test NMSE:")[1].split()[0])
    x, y = amplifier(3000, 2)
    assert printed < linear_nmse(x, y) - 6
    assert argand.load(tmp_path / "model").nmse(x, y, margin=60) == pytest.approx(printed, abs=0.01)
    assert len(script.read_text().splitlines()) < 40
