import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from argand.cli import run


def not_strict(constant):
    raise AssertionError(f"{constant} is not JSON")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=not_strict)

    @property
    def words(self):
        """Standard output without its line breaks."""
        assert self.status == 0, self.err
        return " ".join(self.out.split())

    def refused(self, *words):
        """Status 2, nothing on standard output, and one message that has all these words."""
        lines = [line for line in self.err.splitlines() if not line.startswith("[")]  # progress
        assert (self.status, self.out, len(lines)) == (2, "", 1), self
        assert [word for word in words if word not in lines[0]] == [], lines[0]
        return True


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def call(line, *more):
        capsys.readouterr()
        return Ran(run([*line.split(), *more]), *capsys.readouterr())

    return call


@pytest.fixture
def tones(tmp_path):
    """Writes noisy tones of random phase, whose frequency is their class, and gives X and y."""

    def write(name, rows=40, seed=0, labels=(-1, 1), length=24, noise=0.5, **columns):
        random = np.random.default_rng(seed)
        kind = random.integers(len(labels), size=(rows, 1))
        angles = (0.25 + 0.35 * kind) * np.arange(length) + random.uniform(0, 7, (rows, 1))
        X = (np.sin(angles) + random.normal(0, noise, angles.shape)).round(4)
        y = np.array(labels)[kind[:, 0]]
        if name.endswith(".npz"):
            np.savez(tmp_path / name, X=X, y=y, **columns)
        elif name.endswith(".tsv"):
            pd.DataFrame(X, y).to_csv(tmp_path / name, sep="\t", header=False)
        else:
            table = pd.DataFrame(X).add_prefix("t").assign(**columns, label=y)
            table.to_csv(tmp_path / name, index=False)
        return X, y

    return write
