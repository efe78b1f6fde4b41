import dataclasses
import json
import os
import shutil
import signal
import threading
import time

import pandas as pd
import pytest
import torch
from cyclopts import App

from argand.cli.reproduce import reproduce as command
from argand.errors import InputError
from argand.studies import STUDIES, reproduce, scoring
from argand.training.checkpoint import Checkpoint

YACHT = {"datasets": ["yacht"], "epochs": 2, "seeds": 1, "jobs": 1}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())


def assert_same_tables(a, b):
    for name, table in a.tables.items():
        timeless = [column for column in table if not column.endswith("seconds")]
        pd.testing.assert_frame_equal(table[timeless], b.tables[name][timeless], check_exact=True)


def test_finished_runs_are_skipped_and_other_settings_refused(data, tmp_path):
    out, before = tmp_path / "out", torch.get_rng_state()
    reproduce("cosnet", out, data=data, **YACHT)
    assert torch.equal(before, torch.get_rng_state())
    first = {path: path.read_bytes() for path in (out / "runs").iterdir()}
    more = reproduce("cosnet", out, data=data, **YACHT | {"seeds": 2})
    assert (more.tables["scores"]["seeds"] == 2).all()

    with pytest.raises(InputError, match="epochs was 2 and is now 3"):
        reproduce("cosnet", out, data=data, **YACHT | {"epochs": 3})
    other = shutil.copytree(data / "uci", tmp_path / "uci")
    with (other / "yacht.csv").open("a") as file:
        file.write("1,2,3,4,5,6,7\n")
    with pytest.raises(InputError, match="data was"):
        reproduce("cosnet", out, data=other, **YACHT)
    with pytest.raises(InputError, match="not from ecg200-grid"):
        reproduce("ecg200-grid", out, data=data)
    assert all(path.read_bytes() == content for path, content in first.items())


def test_an_interrupted_study_reports_its_epochs_and_resumes(data, tmp_path, monkeypatch):
    study = {"data": data, "datasets": ["mnist"], "epochs": 3, "seeds": 1, "jobs": 1}
    unbroken = reproduce("coscnet-images", tmp_path / "a", **study)
    score, calls = scoring.outputs, []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return score(*arguments)

    monkeypatch.setattr(scoring, "outputs", interrupted)
    monkeypatch.setattr(Checkpoint, "due", True)
    with pytest.raises(KeyboardInterrupt):
        reproduce("coscnet-images", tmp_path / "b", **study)
    partial = reproduce("coscnet-images", tmp_path / "b", **study, so_far=True)
    assert list(partial.tables["scores"]["epochs"]) == [3, 2]
    assert "mnist-ComplexCNN-seed0: reached epoch 2 of 3." in partial.cuts
    with pytest.raises(InputError, match="epochs was 3"):
        reproduce("coscnet-images", tmp_path / "b", **study | {"epochs": 2}, so_far=True)

    assert_same_tables(reproduce("coscnet-images", tmp_path / "b", **study), unbroken)
    assert len(calls) == 10  # only the interrupted epoch was done twice


def test_a_diverged_run_is_a_stated_cut(data, tmp_path, monkeypatch):
    runs = [run for run in STUDIES["cosnet"].runs if run.dataset == "yacht"][:2]
    runs[0] = runs[0].with_recipe(optimizer="sgd", learning_rate=1e30)
    monkeypatch.setitem(STUDIES, "cosnet", dataclasses.replace(STUDIES["cosnet"], runs=runs))
    result = reproduce("cosnet", tmp_path, data=data, **YACHT)
    assert list(result.tables["scores"]["model"]) == ["CosCNet"]
    assert "yacht-CosNet-seed0: Training diverged" in result.cuts[-1]


def test_cores_and_a_cluster_that_loses_a_worker_give_the_same_tables(data, tmp_path):
    distributed = pytest.importorskip("distributed")
    study = YACHT | {"data": data, "seeds": 3, "epochs": 5}
    alone = reproduce("cosnet", tmp_path / "alone", **study)
    assert_same_tables(reproduce("cosnet", tmp_path / "cores", **study | {"jobs": 2}), alone)

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    victim, finished_at_the_kill = cluster.workers[0].pid, []

    def kill_midway():
        while not (finished := list((tmp_path / "dask").glob("runs/yacht*.json"))):
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)
        finished_at_the_kill.append(len(finished))

    with cluster:
        threading.Thread(target=kill_midway, daemon=True).start()
        spread = reproduce(
            "cosnet", tmp_path / "dask", scheduler=cluster.scheduler_address, **study
        )
    assert finished_at_the_kill[0] < 21
    assert_same_tables(spread, alone)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cosnot", {}, "Choose from spectral-complexity"),
        ("cosnet", {"datasets": ["mnist"]}, "no data set 'mnist'"),
        ("cosnet", {"datasets": ["yacht", "Wine"]}, "Put Wine_TRAIN.tsv"),
        ("cosnet", {"seeds": 0}, "seeds must be at least 1"),
        ("cosnet", {"device": "gpu"}, "device must be"),
        ("cosnet", {"so_far": True}, "no results"),
    ],
)
def test_bad_requests_are_refused_before_any_training(data, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        reproduce(name, tmp_path, data=data, **options)
    assert not list(tmp_path.rglob("*.*"))


def test_the_command_lists_the_studies_and_prints_the_json(data, tmp_path, capsys):
    app = App(default_command=command, result_action="return_value")
    app(["--list"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(STUDIES)
    options = f"--data {data} --out {tmp_path} --dataset yacht --epochs 1 --seeds 1 --jobs 1"
    app(f"cosnet {options} --json")
    assert json.loads(capsys.readouterr().out) == json.loads(
        (tmp_path / "results.json").read_text()
    )
