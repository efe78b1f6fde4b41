"""The small models in saved/. To add a format version, run this file; never rewrite an old one."""

from pathlib import Path
from unittest import mock

import numpy as np
import torch

import argand
from argand.estimators import convolutional, spectrum
from argand.estimators.storage import FORMAT_VERSION
from argand.training import Recipe, train

FOLDER = Path(__file__).parent / "saved"

_values = np.random.RandomState(0).randint(-8, 9, (2, 40, 20)).astype(float)
REAL, COMPLEX, TABLE = _values[0], _values[0] + 1j * _values[1], _values[0, :, :2]
LABELS = np.where(TABLE[:, 0] > 0, "high", "low")
SMALL = {"hidden": (3,), "epochs": 2}
CASES = {
    "coscnet-classifier": (argand.CosCNetClassifier(phase="invariant"), COMPLEX, LABELS),
    "coscnet-regressor": (argand.CosCNetRegressor(), REAL.reshape(-1, 1, 4, 5), COMPLEX[:, 0]),
    "cosnet-classifier": (argand.CosNetClassifier(), TABLE, LABELS),
    "cosnet-regressor": (argand.CosNetRegressor(), TABLE, REAL[:, 1]),
    "cnn": (argand.ComplexCNNClassifier(stages=((2,),), **SMALL), REAL, LABELS),
    "mlp": (argand.ComplexMLPRegressor(**SMALL), COMPLEX, REAL[:, :2]),
    "pac-bayes-series": (argand.PacBayesClassifier("coscnet"), REAL[:, :4], LABELS),
    "pac-bayes-table": (argand.PacBayesClassifier("cosnet"), TABLE, LABELS),
    "series-to-series": (
        argand.SeriesToSeriesRegressor(memory=2, filters=2, features=2, epochs=2),
        COMPLEX,
        2j * COMPLEX,
    ),
}


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def write_table(path):
    rows = (f"{a},{b},{label}" for (a, b), label in zip(TABLE, LABELS, strict=True))
    path.write_text("\n".join(["a,b,label", *rows]))


def run_with_checkpoint(path):
    """The weights after a short run. A finished checkpoint at `path` gives them untrained."""
    layer = torch.nn.Linear(2, 1)
    inputs = torch.tensor(TABLE, dtype=torch.float32)
    train(layer, inputs, inputs[:, :1], torch.nn.MSELoss(), Recipe(2), checkpoint=path, resume=True)
    return layer.weight.numpy(force=True)


def main():
    folder = FOLDER / f"version-{FORMAT_VERSION}"
    folder.mkdir(parents=True)
    expected = {"checkpoint": run_with_checkpoint(folder / "checkpoint.safetensors")}
    with mock.patch.dict(convolutional._GROUPS, fast=2), mock.patch.object(spectrum, "TONES", 4):
        for name, (model, X, y) in CASES.items():
            argand.save(model.set_params(random_state=0).fit(X, y), folder / name)
            expected[name] = outputs(model, X)
        write_table(folder / "table.csv")
        argand.jobs.fit(folder / "table.csv", folder / "command")
    (folder / "command" / "report.html").unlink()
    np.savez_compressed(folder / "expected.npz", **expected)


if __name__ == "__main__":
    main()
