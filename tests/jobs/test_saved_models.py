"""`predict`, `certify` and `analyze`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

import argand

NETWORK = """
import torch
print("a line that is not JSON")
def build():
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(6, 4, bias=False))
def broken():
    return 1 / 0
"""


@pytest.mark.parametrize("named", [False, True])
def test_a_folder_from_save_alone(cli, tones, named):
    X, y = tones("train.csv", labels=("low", "high"))
    X_test, y_test = tones("test.csv", seed=1, labels=("low", "high"))
    rows = pd.DataFrame(X).add_prefix("t") if named else X
    model = argand.CosCNetClassifier(random_state=0).fit(rows, y)
    argand.save(model, "m")
    expected = model.predict(pd.DataFrame(X_test).add_prefix("t") if named else X_test)

    np.save("bare.npy", X_test)
    for file in ("test.csv", "bare.npy"):
        assert cli(f"predict m {file}").out.split() == ["prediction", *expected]
    assert cli("certify m test.csv --json").json["test_error"] == np.mean(expected != y_test)
    assert "--data" in cli("analyze m").words
    assert len(cli("analyze m --data train.csv --json").json["bounds"]) >= 3


def test_columns_match_by_name_and_labels_stay_text(cli, tones):
    X, _ = tones("train.csv", labels=("=1+1", "心电"))
    assert cli("fit train.csv --target -1 --model coscnet --out m").status == 0
    pd.DataFrame(X).add_prefix("t").iloc[:, ::-1].to_csv("new.csv", index=False)
    table = pd.read_csv(io.StringIO(cli("predict m new.csv --probabilities").out))
    model = argand.load("m")
    assert table["prediction"].str.lstrip("'").tolist() == model.predict(X).tolist()
    assert set(table["prediction"]) == {"'=1+1", "心电"}
    np.testing.assert_allclose(table["probability_心电"], model.predict_proba(X)[:, 1], atol=1e-6)


def test_a_large_file_is_predicted_in_pieces(cli, tones, monkeypatch):
    X, _ = tones("train.npz")
    assert cli("fit train.npz --out m").status == 0
    np.save("large.npy", np.tile(X, (5, 1)))
    expected, sizes = argand.load("m").predict(X).tolist() * 5, []
    predict = argand.CosCNetClassifier.predict
    monkeypatch.setattr("argand.data.limits.PIECE_VALUES", 24 * 64)
    monkeypatch.setattr(
        argand.CosCNetClassifier,
        "predict",
        lambda self, X: sizes.append(len(X)) or predict(self, X),
    )
    assert cli("predict m large.npy").out.split() == ["prediction", *map(str, expected)]
    assert max(sizes) <= 64


def test_bounds_do_not_outlive_the_weights_that_they_are_about(cli, tones):
    tones("train.tsv")
    assert cli("fit train.tsv --out m").status == 0
    model = argand.load("m")
    argand.save(model, "copy")
    assert cli("analyze copy --json").json["bounds"]
    model.module_.output_center += 1
    argand.save(model, "changed")
    assert cli("analyze changed --json").json["bounds"] == []


def test_a_users_own_module(cli):
    Path("net.py").write_text(NETWORK)
    weight = torch.randn(4, 6)
    save_file({"1.weight": weight}, "w.safetensors")
    found = cli("analyze net.py:build --weights w.safetensors --input-shape 2,3 --json").json
    norm = np.linalg.norm(weight.double(), 2)
    assert norm <= found["lipschitz"] == pytest.approx(norm, rel=1e-3)
    assert found["layers"][0]["norm_2_1"] == pytest.approx(
        float(weight.norm(dim=1).sum()), rel=1e-4
    )


def test_faults_in_a_users_own_module(cli):
    Path("net.py").write_text(NETWORK.replace("print", "str"))
    save_file({"1.weight": torch.zeros(2, 2)}, "small.safetensors")
    torch.save({"1.weight": torch.zeros(4, 6)}, "pickled.pt")
    for arguments, words in {
        "net.py:build": ["--input-shape"],
        "net.py --input-shape 6": ["FILE.py:NAME"],
        "net.py:absent --input-shape 6": ["net.py", "'absent'"],
        "net.py:broken --input-shape 6": ["net.py, line 7", "ZeroDivisionError"],
        "net.py:build --input-shape 7": ["net.py:build"],
        "net.py:build --input-shape 6 --weights small.safetensors": ["small", "do not fit"],
        "net.py:build --input-shape 6 --weights pickled.pt": ["pickled.pt", "safetensors"],
    }.items():
        assert cli(f"analyze {arguments}").refused(*words)
