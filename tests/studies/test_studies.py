import json
import math

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from scipy import stats

from argand.studies import STUDIES, reproduce
from argand.studies.correlation import correlations
from argand.studies.networks import build, parameter_count


def test_the_grid_has_every_cell_and_its_best_is_the_best_mean(data, tmp_path):
    reproduce("ecg200-grid", tmp_path, data=data, epochs=2, seeds=2, jobs=1)
    results = json.loads((tmp_path / "results.json").read_text())
    grid = pd.read_csv(tmp_path / "grid.csv")
    assert len(grid) == 9 * 8
    grid = grid[grid["reading"].isna()]
    assert results["best_accuracy"] == pytest.approx(dict(grid.groupby("model")["accuracy"].max()))
    assert results["cuts"] == [
        "Epochs: 2, where the study has 100.",
        "Seeds: 2, where the study has 20.",
    ]
    (cell,) = grid.query("model == 'CosNet' and learning_rate == 0.01 and p == 1").itertuples()
    runs = (tmp_path / "runs").glob("ECG200-CosNet-lr0.01-p1-seed*.json")
    scores = [json.loads(run.read_text())["history"][-1]["score"] for run in runs]
    assert (cell.accuracy, cell.deviation) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
    assert cell.published == 0.9005
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_cosnet_learns_both_tasks_and_leaves_out_absent_sets(data, tmp_path):
    result = reproduce("cosnet", tmp_path, data=data, epochs=30, seeds=1, jobs=1)
    scores = result.tables["scores"].set_index(["dataset", "model"])
    assert len(scores) == 14
    assert scores.loc["ECG200", "mean"].min() > 0.8
    assert 1 < scores.loc[("yacht", "CosNet"), "mean"] < 70  # the target's deviation is 100
    # Ω and Ω′, two phase layers, and a readout of both parts.
    assert scores.loc[("ECG200", "CosNet"), "parameters"] == 3 * 96 * 96 + 96 * 32 + 2 * 64 + 2
    assert sum("Left out" in cut for cut in result.cuts) == 13
    assert "FordA_TRAIN.tsv" in str(result)
    assert result.to_dict()["tables"]["comparison"][1]["MiniRocket"] is None


def test_spectral_complexity_matches_the_saved_weights(data, tmp_path):
    result = reproduce(
        "spectral-complexity", tmp_path, data=data, datasets=["IMDB", "mnist"], epochs=4, jobs=1
    )
    epochs = result.tables["epochs"].query("dataset == 'imdb'")
    last = epochs.iloc[-1]
    saved = load_file(tmp_path / "runs/imdb-ComplexMLP-seed0.safetensors")
    matrices = [
        (torch.view_as_complex(w.double()) if w.ndim == 3 else w.double()).numpy()
        for name, w in saved.items()
        if name.startswith("model.") and "weight" in name
    ]
    s = np.array([np.linalg.norm(a, 2) for a in matrices])
    b = np.array([np.linalg.norm(a, axis=1).sum() for a in matrices])
    complexity = s.prod() * ((b / s) ** (2 / 3)).sum() ** 1.5
    assert last["norm_product"] == pytest.approx(s.prod(), rel=1e-3)
    assert last["spectral_complexity"] == pytest.approx(complexity, rel=1e-3)
    # Theorem 2's main term: each of 24 reviews has three words, and the widest layer has 500 units.
    term = 24 * math.sqrt(3 * 24) * math.sqrt(2 * math.log(1000)) * complexity * math.log(24) / 24
    assert last["bound"] == pytest.approx(term, rel=1e-2)
    row = result.tables["correlations"].set_index("dataset").loc["imdb"]
    assert row["loss_rho"] == stats.spearmanr(epochs["norm_product"], epochs["loss_gap"]).statistic
    assert result.tables["epochs"].query("dataset == 'mnist'")["s4"].notna().all()


def test_coscnet_images_runs_three_networks(data, tmp_path):
    result = reproduce("coscnet-images", tmp_path, data=data, datasets=["mnist"], seeds=1, jobs=1)
    assert list(result.tables["scores"]["model"]) == ["CosCNet", "ComplexCNN", "RealCNN"]
    assert "Rows: this copy of mnist has 24 for training, not 60,000." in result.cuts
    losses = result.tables["epochs"].groupby("model")["loss"]
    assert (losses.last() < losses.first()).all()


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32)])
def test_the_image_networks_are_of_one_size(shape):
    runs = STUDIES["coscnet-images"].runs[:3]
    sizes = [parameter_count(build(run.model, shape, 10, run.options)) for run in runs]
    assert max(sizes) < 1.03 * min(sizes)


def test_only_the_detrended_statistic_rejects_unrelated_training_curves():
    random, trend = np.random.default_rng(0), 30 * np.log1p(np.arange(100))

    def passes(shared):
        steps = random.normal(size=(3, 100))
        a, b = trend + (steps[:2] + shared * steps[2]).cumsum(1)
        figures = correlations(a, b)
        return [figures[name] < 0.005 for name in ("p", "changes_p", "detrended_p")]

    levels, changes, detrended = np.mean([passes(shared=0) for _ in range(150)], axis=0)
    assert levels == 1
    assert changes > 0.3
    assert detrended < 0.04
    assert passes(shared=1.5) == [True] * 3
