"""From a path to a `Dataset`."""

import gzip
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from argand.data.dataset import Array, Dataset
from argand.data.options import Keywords


def _idx(path: Path) -> Array:
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    shape = np.frombuffer(raw, ">u4", raw[3], 4)
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * raw[3]).reshape(shape).copy()


def read(
    path: str | Path, *, schema: dict[str, Any] | None = None, **options: Unpack[Keywords]
) -> Dataset:
    """Read UCR text, a CSV table whose last column is the target, or IDX images."""
    path = Path(path)
    if "idx3" in path.name:
        labels = _idx(path.with_name(path.name.replace("images-idx3", "labels-idx1")))
        X = _idx(path)[:, None]
        return Dataset(X, labels.astype(np.int64), task="classification", layout="images")
    if ".tsv" in path.suffixes:
        rows = np.loadtxt(path, delimiter="\t")
        y = rows[:, 0].astype(np.int64)
        return Dataset(rows[:, 1:].copy(), y, task="classification", layout="series")
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    return Dataset(rows[:, :-1].copy(), rows[:, -1].copy(), task="regression", layout="table")
