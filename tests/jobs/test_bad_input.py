"""Bad input ends with status 2 and one message that names the file, the place and the cause."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

TABLE = "a,b,label\n" + "".join(f"{k},{k * k},{'xy'[k % 2]}\n" for k in range(8))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TABLE + "1,nan,x\n", ["line 10", "'b'", "NaN"]),
        (TABLE + "inf,1,x\n", ["line 10", "'a'", "infinite"]),
        (TABLE + "1,2,3,x\n", ["line 10"]),
        (TABLE.replace("y", "x"), ["one class"]),
        ("", []),
    ],
)
def test_a_bad_file(cli, text, words):
    Path("bad.csv").write_text(text)
    assert cli("fit bad.csv --out m").refused("bad.csv", *words)
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--delta 1", ["--delta"]),
        ("--delta nan", ["--delta"]),
        ("--epochs 0", ["--epochs"]),
        ("--seed -1", ["--seed"]),
        ("--model forest", ["forest"]),
        ("--colour red", ["--colour"]),
        ("--device abacus", ["abacus"]),
        ("--target none", ["train.tsv", "--target"]),
        ("--test absent.tsv", ["absent.tsv"]),
        ("--certificate pac-bayes --model cnn", ["pac-bayes", "cnn"]),
        ("--certificate pac-bayes --task regression", ["pac-bayes", "regression"]),
    ],
)
def test_a_bad_flag(cli, tones, flags, words):
    tones("train.tsv")
    assert cli(f"fit train.tsv --out m {flags}").refused(*words)


def test_gaps_are_placed_by_the_rows_of_the_file_and_not_of_the_split(cli, tones):
    X, y = tones("gaps.npz")
    X[36, 4] = np.nan
    np.savez("gaps.npz", X=X, y=y)
    assert cli("fit gaps.npz --model cosnet --out m").refused("gaps.npz", "NaN", "row 37")
    assert cli("fit gaps.npz --out m --json").json["model"] == "coscnet"


def test_rows_and_flags_that_do_not_fit_the_model(cli, tones):
    tones("train.tsv")
    tones("wide.tsv", length=30)
    assert cli("fit train.tsv --test wide.tsv --out m").refused("wide.tsv", "31", "24")
    assert cli("fit train.tsv --out m").status == 0
    for command in ("predict", "certify"):
        assert cli(f"{command} m wide.tsv").refused("wide.tsv", "31", "24")
    assert cli("predict m train.tsv --randomized").refused("pac-bayes")
    assert cli("analyze m --weights w").refused("--weights")


@pytest.mark.parametrize("command", ["predict m train.tsv", "certify m train.tsv", "analyze m"])
def test_an_absent_damaged_or_newer_model(cli, tones, command):
    tones("train.tsv")
    assert cli(command).refused("m:", "model.json")
    assert cli("fit train.tsv --out m").status == 0
    (weights,) = Path("m").glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:100])
    assert cli(command).refused("m:", "damaged")
    Path("m/model.json").write_text(json.dumps({"format_version": 99}))
    assert cli(command).refused("m:", "newer")


def test_a_missing_extra_gives_its_install_command(cli, monkeypatch):
    Path("photos/cats").mkdir(parents=True)
    Path("photos/cats/one.png").write_bytes(b"")
    for name in ("PIL", "PIL.Image", "PIL.ImageOps"):
        monkeypatch.setitem(sys.modules, name, None)
    assert cli("fit photos --out m").refused('pip install ".[images]"')


def test_names_are_neither_markup_nor_terminal_codes(cli, tones):
    name = "[bold]\x1b[2J.tsv"
    assert cli("fit --out m", name).refused("[bold]\\x1b[2J.tsv")
    tones(name)
    assert "[bold]\\x1b[2J.tsv" in cli("fit --out m", name).words


def test_a_missing_target_is_said_once(cli):
    np.save("rows.npy", np.eye(4))
    ran = cli("fit rows.npy --out m")
    assert ran.refused("rows.npy", "no target") and ran.err.count("--target") == 1
