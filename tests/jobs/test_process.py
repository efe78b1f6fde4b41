"""What shows only in a process of its own, or on its streams."""

import subprocess
import sys
import threading

from argand import progress


def argand(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "argand", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    text, modules = argand("--help")
    assert all(
        name in text for name in ("demo", "fit", "predict", "certify", "analyze", "reproduce")
    )
    assert not modules & {"torch", "sklearn", "scipy", "pandas", "numba"}


def test_fit_imports_no_compiler_of_torch_and_no_plotting(tones, tmp_path):
    tones("train.tsv")
    text, modules = argand("fit", tmp_path / "train.tsv", "--out", tmp_path / "m")
    assert "confidence" in text or "vacuous" in text
    assert "torch" in modules
    assert not modules & {"torch._dynamo", "sympy", "matplotlib"}


def test_long_work_is_reported_without_a_terminal(monkeypatch):
    lines, written = [], threading.Event()
    monkeypatch.setattr(progress, "_FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setattr(progress.Console, "is_terminal", False)

    def out(_, line, **__):
        lines.append(line)
        if "Epochs: 2" in line:
            written.set()

    monkeypatch.setattr(progress.Console, "out", out)
    with progress.show_progress(), progress.stage("Fitting [x]"):
        for step in progress.track(range(3), "Epochs"):
            assert step < 2 or written.wait(30)
    assert any(line.endswith("Fitting [x]; Epochs: 2 of 3") for line in lines)
