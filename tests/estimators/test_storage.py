import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import argand

rng = np.random.default_rng(0)
REAL = rng.standard_normal((30, 12))
COMPLEX = rng.standard_normal((30, 2, 24)).view(complex)
TABLE = pd.DataFrame(REAL[:, :3], columns=["a", "b", "c"])
LABELS = np.arange(30) % 3
CASES = {
    "text labels": (argand.CosCNetClassifier(), REAL, np.array(["é", "<b>", "007"])[LABELS]),
    "boolean labels": (argand.CosCNetClassifier(), COMPLEX, LABELS > 0),
    "complex targets": (argand.CosCNetRegressor(), COMPLEX, COMPLEX[:, :, 0]),
    "named columns": (argand.CosNetRegressor(epochs=2), TABLE, REAL[:, 0]),
    "object labels": (argand.CosNetClassifier(epochs=2), TABLE, pd.Series(LABELS).astype(str)),
}


@pytest.fixture
def saved(tmp_path):
    model = argand.CosCNetClassifier(random_state=0).fit(REAL, LABELS)
    argand.save(model, tmp_path)
    return model


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_is_the_same_model(tmp_path, case):
    model, X, y = CASES[case]
    argand.save(model.fit(X, y), tmp_path / "model")
    loaded = argand.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert argand.certify(loaded, X, y).repeated == len(X)


def test_a_model_is_replaced_only_when_asked(tmp_path, saved):
    other = argand.CosCNetClassifier(random_state=1).fit(REAL, LABELS)
    with pytest.raises(FileExistsError, match="overwrite"):
        argand.save(other, tmp_path)
    (tmp_path / "weights-mine.safetensors").write_text("kept")
    argand.save(other, tmp_path, overwrite=True)
    assert argand.load(tmp_path).random_state == 1
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("write", ["write_bytes", "write_text"])
def test_a_failed_write_leaves_the_earlier_model(tmp_path, saved, monkeypatch, failure, write):
    def fail(path, _):
        path.touch()
        raise failure

    monkeypatch.setattr(Path, write, fail)
    with pytest.raises(type(failure)):
        argand.save(argand.CosCNetClassifier().fit(REAL, LABELS), tmp_path, overwrite=True)
    np.testing.assert_array_equal(
        argand.load(tmp_path).predict_proba(REAL), saved.predict_proba(REAL)
    )


@pytest.mark.parametrize("pattern", ["*.json", "*.safetensors"])
def test_a_truncated_model_is_refused(tmp_path, saved, pattern):
    (file,) = tmp_path.glob(pattern)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(argand.InputError, match="damaged or cut short"):
        argand.load(tmp_path)


@pytest.mark.parametrize(
    "change, message",
    [({"format_version": 99}, "Upgrade argand"), ({"estimator": "read"}, "damaged")],
)
def test_a_foreign_manifest_is_refused(tmp_path, saved, change, message):
    manifest = tmp_path / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(argand.InputError, match=message):
        argand.load(tmp_path)
