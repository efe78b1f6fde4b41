"""Models and checkpoints of every format version still open, and give what they gave."""

import shutil

import numpy as np
import pytest

import argand
from argand.estimators.storage import FORMAT_VERSION
from tests.estimators.saved_cases import CASES, FOLDER, outputs, run_with_checkpoint


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request):
    return FOLDER / f"version-{request.param}"


@pytest.mark.parametrize("name", CASES)
def test_a_model_predicts_as_it_did(folder, name):
    _, X, y = CASES[name]
    model = argand.load(folder / name)
    expected = np.load(folder / "expected.npz")[name]
    np.testing.assert_allclose(outputs(model, X), expected, rtol=1e-3, atol=1e-3)
    if not model.certificate_refusal:
        assert argand.certify(model, X, y).repeated == len(X)


def test_the_commands_take_an_old_folder(folder, tmp_path):
    argand.jobs.predict(folder / "command", folder / "table.csv", tmp_path / "out.csv")
    labels = argand.read(folder / "table.csv").y
    assert np.mean((tmp_path / "out.csv").read_text().split()[1:] == labels) > 0.8
    assert "Held-out bound" in str(argand.jobs.analyze(folder / "command"))


def test_a_checkpoint_resumes(folder, tmp_path):
    weights = run_with_checkpoint(shutil.copy(folder / "checkpoint.safetensors", tmp_path))
    np.testing.assert_array_equal(weights, np.load(folder / "expected.npz")["checkpoint"])
