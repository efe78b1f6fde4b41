"""Runs a saved model over a file of any size."""

import dataclasses
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from rich.console import Group

from argand.data import ReadOptions, read_pieces, write_predictions
from argand.data.cells import counted
from argand.data.dataset import Array
from argand.display import Printable
from argand.errors import InputError
from argand.jobs.catalog import blaming, rows_for
from argand.jobs.saved import SavedModel, own_bounds
from argand.progress import stage
from argand.report.terminal import text


@dataclass(frozen=True)
class PredictResult(Printable):
    rows: int
    file: Path | None  # None if the predictions went to a stream
    notes: list[str]

    def __rich__(self) -> Group:
        wrote = [f"Wrote {counted(self.rows, 'prediction')} to {self.file}"] if self.file else []
        return Group(*map(text, [*self.notes, *wrote]))


def predict(
    folder: str | os.PathLike[str],
    file: str | os.PathLike[str],
    out: Path | TextIO,
    *,
    probabilities: bool = False,
    randomized: bool = False,
    seed: int | None = None,
    overwrite: bool = False,
    reading: ReadOptions | None = None,
) -> PredictResult:
    """Write CSV with the column "prediction", and any columns that name the rows of `file`.

    `probabilities` adds a column for each class. `randomized` runs the predictor that a PAC-Bayes
    certificate is about, and `seed` makes its draws repeatable. Memory does not grow with the file.
    """
    if isinstance(out, Path):
        _check_destination(out, Path(file), overwrite)
    saved, notes = SavedModel.load(Path(folder)), list[str]()
    model = saved.model
    if randomized and not own_bounds(model):
        raise InputError(
            f"{folder}: --randomized needs a model fitted with --certificate pac-bayes."
        )
    if probabilities and not hasattr(model, "classes_"):
        raise InputError(
            f"{folder}: --probabilities needs classes, and this model gives a quantity."
        )
    if seed is not None and seed < 0:
        raise InputError(f"--seed must be 0 or more, and it is {seed}.")
    # One generator serves all pieces, so that no two rows share their draws.
    draws = {"randomized": True, "random_state": np.random.default_rng(seed)} if randomized else {}

    def columns() -> Iterator[dict[str, Array]]:
        done, options = 0, dataclasses.asdict(reading or ReadOptions())
        for piece in read_pieces(file, schema=saved.schema, **options):
            notes[:] = piece.notes
            with stage(f"Predicting from row {done + 1:,}"), blaming(Path(file)):
                answers = _answers(model, rows_for(model, piece.X), probabilities, draws)
            done += len(piece.X)
            yield answers | {name: ids for name, ids in piece.ids.items() if name not in answers}

    rows = write_predictions(out, columns(), saved.schema["target_names"])
    return PredictResult(rows, out if isinstance(out, Path) else None, notes)


def _check_destination(out: Path, source: Path, overwrite: bool) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"{out}: --out must name a file, in a folder that exists.")
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"{out}: this is the file to read. Choose another --out.")
    if out.exists() and not overwrite:
        raise InputError(f"{out}: this file exists. Pass --overwrite to replace it.")


def _answers(
    model: Any, rows: Array, probabilities: bool, draws: dict[str, Any]
) -> dict[str, Array]:
    answers = {"prediction": model.predict(rows, **draws)}
    if probabilities:
        shares = model.predict_proba(rows).astype(np.float32).T
        answers |= {f"probability_{c}": p for c, p in zip(model.classes_, shares, strict=True)}
    return answers
