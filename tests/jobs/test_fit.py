import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import argand
from argand.data import Dataset
from argand.jobs import FitOptions
from argand.jobs.choice import choose
from argand.jobs.held_out import independent_sample, split


def predictions(ran):
    assert ran.status == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out))


def test_figures_are_those_of_the_saved_model(cli, tones):
    tones("train.tsv", noise=1)
    X, y = tones("test.tsv", 200, seed=1, noise=1)
    results = cli("fit train.tsv --test test.tsv --out m --delta 0.1 --json").json
    assert results == json.loads(Path("m/results.json").read_text())

    predicted = predictions(cli("predict m test.tsv"))["prediction"]
    assert np.array_equal(predicted, argand.load("m").predict(X))
    errors = int((predicted != y).sum())
    assert 0 < errors < 70
    assert (results["model"], results["delta"]) == ("coscnet", 0.1)
    assert results["test_error"] == errors / 200
    assert results["risk_bound"] == pytest.approx(beta.ppf(0.9, errors + 1, 200 - errors))
    assert cli("certify m test.tsv --delta 0.1 --json").json["risk_bound"] == results["risk_bound"]

    analysis = cli("analyze m --json").json
    assert analysis["spectral_complexity"] == pytest.approx(results["spectral_complexity"])
    assert analysis["spectral_complexity_kind"] == results["spectral_complexity_kind"]
    assert analysis["bounds"] == results["bounds"]
    assert {bound["kind"] for bound in results["bounds"]} == {"certified", "as published"}


def test_rows_set_aside_never_reach_the_model(cli, tones):
    X, _ = tones("all.tsv", 50)
    results = cli("fit all.tsv --out m --json").json
    assert (results["train_rows"], results["test_rows"]) == (40, 10)
    assert argand.load("m").seen_rows_.contains(X).sum() == 40


def test_the_split_ignores_labels_and_keeps_groups_together():
    rows, groups = np.arange(60.0)[:, None], np.arange(60) // 3
    one, other = (
        split(Dataset(rows, y, groups), 0.2, seed=3) for y in (groups % 2, np.arange(60) % 5)
    )
    assert np.array_equal(one[1].X, other[1].X)
    assert len(one[1].X) == 12
    assert not set(one[0].groups) & set(one[1].groups)
    assert sorted(independent_sample(Dataset(rows, groups, groups), 0).groups) == list(range(20))


def test_the_training_file_certifies_nothing(cli, tones):
    tones("train.tsv")
    results = cli("fit train.tsv --test train.tsv --out m --json").json
    assert results["vacuous"]
    assert "40 of those repeat" in results["summary"]
    assert results["risk_bound"] >= 0.5
    assert "vacuous" in cli("certify m train.tsv").words


def test_groups_seen_in_training_are_left_out(cli, tones):
    tones("train.csv", patient=[f"p{k // 4}" for k in range(40)])
    tones("mixed.csv", seed=1, patient=[f"p{6 + k // 4}" for k in range(40)])
    tones("old.csv", seed=2, patient="p3")
    tones("nameless.csv", seed=3)
    fitted = cli("fit train.csv --test mixed.csv --group patient --model coscnet --out m --json")
    for results in (fitted.json, cli("certify m mixed.csv --json").json):
        assert results["test_rows"] == 24
        assert results["certificate"]["terms"]["independent samples"] == 6
        assert any("Left out 16 rows" in note for note in results["notes"])
    assert cli("certify m old.csv").refused("old.csv", "'p3'")
    assert cli("certify m nameless.csv").refused("nameless.csv", "--group")
    assert '"p3"' not in Path("m/model.json").read_text()


def test_one_group_gives_a_model_and_no_certificate(cli, tones):
    tones("one.npz", groups=np.zeros(40, int))
    results = cli("fit one.npz --group groups --out m --json").json
    assert (results["risk_bound"], results["test_error"], results["train_rows"]) == (None, None, 40)
    assert "--group" in results["risk_bound_reason"]
    assert "--test" in results["test_error_reason"]


def test_a_label_that_training_lacks_is_an_error(cli, tones):
    tones("train.tsv", labels=(1, 2))
    _, y = tones("test.tsv", seed=1, labels=(1, 2, 3))
    results = cli("fit train.tsv --test test.tsv --out m --json").json
    assert results["test_error"] >= np.mean(y == 3)
    assert any("no training row has, such as 3" in note for note in results["notes"])


def test_the_task_is_printed_and_can_be_set(cli, tones):
    tones("train.tsv")
    X, y = tones("test.tsv", seed=1)
    assert "classification, 2 classes" in cli("fit train.tsv --out classes").words
    results = cli("fit train.tsv --test test.tsv --task regression --out m --json").json
    errors = argand.load("m").predict(X) - y
    assert results["test_rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert "test_error" not in results


@pytest.mark.parametrize("model", ["cosnet", "coscnet", "cnn", "mlp"])
@pytest.mark.parametrize("target", ["classes", "complex"])
def test_each_model_takes_complex_channels(cli, model, target):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 2, 24)).view(complex)
    np.savez("rows.npz", X=X, y=np.arange(30) % 3 if target == "classes" else X[:, :, 0])
    results = cli(f"fit rows.npz --model {model} --epochs 1 --out m --json").json
    assert (results["model"], results["row_shape"]) == (model, [2, 12])
    assert results["spectral_complexity"] > 0
    assert len(predictions(cli("predict m rows.npz"))) == 30
    assert not Path("m/checkpoint.safetensors").exists()


def test_pac_bayes_trains_on_all_rows_and_headlines_its_own_bound(cli, tones):
    tones("train.tsv", 150)
    tones("test.tsv", 600, seed=1)
    results = cli("fit train.tsv --test test.tsv --certificate pac-bayes --out m --json").json
    own, _, held_out, *_ = results["bounds"]
    assert held_out["value"] < results["risk_bound"] == own["value"]
    assert (results["train_rows"], results["spectral_complexity"]) == (150, None)
    assert "randomised predictor" in results["summary"]

    first, again, other = (cli(f"predict m test.tsv --randomized --seed {s}") for s in (1, 1, 2))
    assert first.out == again.out != other.out
    error = np.mean(predictions(first)["prediction"] != np.loadtxt("test.tsv")[:, 0])
    assert error == pytest.approx(results["randomized_test_error"], abs=0.05)
    assert "PAC-Bayes" in cli("analyze m").words


def shifting_tones(random):
    """Adjacent samples are uncorrelated, so only a trial can tell that this is a signal."""
    y = random.integers(2, size=150)
    rate = np.pi / 2 + random.choice([-1, 1], 150) * random.uniform(0.3, 0.7, 150) * (1 + y)
    return np.sin(rate[:, None] * np.arange(40) + random.uniform(0, 7, (150, 1))) + random.normal(
        0, 0.7, (150, 40)
    ), y


def columns(random):
    X = random.normal(size=(150, 20))
    return X, (X[:, 7] > X[:, 12]).astype(int)


def walks(random):
    return random.normal(size=(20, 50)).cumsum(1), np.arange(20) % 2


@pytest.mark.parametrize(
    ("make", "layout", "expected"),
    [
        (shifting_tones, "table", "coscnet"),
        (columns, "series", "cosnet"),
        (walks, "vectors", "coscnet"),
    ],
)
def test_auto_follows_the_rows_and_not_the_format(make, layout, expected):
    data = Dataset(*make(np.random.default_rng(0)), task="classification", layout=layout)
    choice = choose(data, FitOptions())
    assert (choice.name, choice.among) == (expected, 2)
    assert choose(data, FitOptions(certificate="pac-bayes")).among == 1


def test_the_demo_runs_twice_and_says_that_it_is_synthetic(cli, monkeypatch):
    monkeypatch.setattr("argand.jobs.demonstration._BURSTS", {"a.npz": 150, "b.npz": 100})
    assert "synthetic" in cli("demo").words
    results = cli("demo --json").json
    assert results["test_error"] < results["risk_bound"] < 0.5
    assert Path("argand-demo-2/report.html").exists()
    assert len(predictions(cli("predict argand-demo argand-demo/held_out_bursts.npz"))) == 100


def test_unequal_test_series_may_be_longer_than_those_of_training(cli, tmp_path):
    for name, shortest in (("train.ts", 20), ("test.ts", 45)):
        series = [np.sin((0.3 + 0.6 * (k % 2)) * np.arange(shortest + k) + k) for k in range(16)]
        rows = [f"{','.join(map(str, x))}:{k % 2}" for k, x in enumerate(series)]
        (tmp_path / name).write_text("\n".join(["@classLabel true 0 1", "@data", *rows]))
    assert cli("fit train.ts --test test.ts --out m --json").json["test_error"] == 0
    assert cli("predict m test.ts").out.split() == ["prediction", *"01" * 8]
