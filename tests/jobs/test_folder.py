"""Earlier results are replaced only when asked, and then whole."""

import errno
import json
import os
import signal
from pathlib import Path

import pytest

from argand.training import Ranks
from argand.training.checkpoint import Checkpoint


def contents(folder="m"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def earlier(cli, tones):
    tones("train.tsv")
    Path("m").mkdir()
    for name in ("notes.txt", "weights-best.safetensors"):
        Path("m", name).write_text("mine")
    assert cli("fit train.tsv --out m").status == 0
    return contents()


def test_results_are_refused_before_the_file_is_read(cli, earlier):
    assert cli("fit absent.tsv --out m").refused("m:", "--overwrite")
    assert cli("demo --out m").refused("m:", "--overwrite")
    assert cli("fit train.tsv --out m --seed 1 --resume").refused("m:", "--overwrite")
    assert cli("fit absent.tsv --out m/notes.txt/below").refused("notes.txt", "folder")
    assert cli("fit train.tsv --out m --resume --json").json == json.loads(earlier["results.json"])
    assert contents() == earlier


def test_overwriting_leaves_other_files(cli, earlier):
    assert cli("fit train.tsv --out m --seed 1 --overwrite").status == 0
    now = contents()
    assert len(now) == len(earlier)
    assert {name for name in now if now[name] == earlier.get(name)} == {
        "notes.txt",
        "weights-best.safetensors",
    }


@pytest.mark.parametrize("writes", range(4))
def test_a_full_disk_leaves_earlier_results(cli, earlier, monkeypatch, writes):
    room = iter(range(writes))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    ran = cli("fit train.tsv --out m --seed 1 --overwrite")
    assert (ran.status, "No space left" in ran.err) == (1, True)
    assert earlier.items() <= contents().items()
    assert not list(Path("m").glob(".*"))


def test_ctrl_c_between_renames_leaves_one_run(cli, earlier, monkeypatch):
    assert cli("fit train.tsv --out whole --seed 1").status == 0
    replace = Path.replace

    def interrupted(self, target):
        replace(self, target)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert cli("fit train.tsv --out m --seed 1 --overwrite").status == 130
    assert contents("whole").items() <= contents().items()


def test_a_resumed_fit_ends_as_an_unbroken_one(cli, tones, monkeypatch):
    tones("train.tsv")
    fit, save = "fit train.tsv --model mlp --epochs 3 --out", Checkpoint.save
    assert cli(fit, "whole").status == 0

    def interrupted(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", interrupted)
        assert cli(fit, "m").status == 130
    assert list(contents()) == ["checkpoint.safetensors"]
    assert cli(fit, "m").refused("--resume")
    assert cli(fit, "m", "--resume", "--seed", "1").refused("different run")
    assert cli(fit, "m", "--resume").status == 0
    assert contents() == contents("whole")


def test_only_rank_0_writes(cli, tones, monkeypatch):
    tones("train.tsv")
    monkeypatch.setattr(Ranks, "join", lambda device: Ranks(device, rank=1, size=2))
    ran = cli("fit train.tsv --out m --json")
    assert (ran.status, ran.out, Path("m").exists()) == (0, "", False)


def test_predictions_replace_a_file_only_when_asked_and_whole(cli, earlier):
    assert cli("predict m train.tsv --out m/notes.txt").refused("notes.txt", "--overwrite")
    assert cli("predict m train.tsv --out train.tsv --overwrite").refused("file to read")
    Path("bad.tsv").write_text(Path("train.tsv").read_text() + "1" + "\tinf" * 24)
    assert cli("predict m bad.tsv --out m/notes.txt --overwrite").refused("bad.tsv", "line 41")
    assert contents() == earlier
    assert cli("predict m train.tsv --out m/notes.txt --overwrite").status == 0
    assert Path("m/notes.txt").read_text().startswith("prediction\n")
