"""The main job: from a data file to a saved model, a certificate and a report."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from argand.data import Dataset, ReadOptions
from argand.errors import InputError
from argand.jobs import catalog, folder
from argand.jobs.assessment import Rows, assess
from argand.jobs.choice import Choice, choose
from argand.jobs.held_out import group_hashes, in_new_groups, set_aside
from argand.jobs.options import FitOptions
from argand.jobs.saved import read_labelled, remember
from argand.progress import stage
from argand.report.result import REPORT, FitResult
from argand.training import Ranks
from argand.training.loop import available_device


def fit(
    train: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    test: str | os.PathLike[str] | None = None,
    options: FitOptions | None = None,
    reading: ReadOptions | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> FitResult | None:
    """Fit a model to the file `train`, certify it, and write it and its report into `out`.

    Without a `test` file, rows are set aside first, and the saved model never sees them. `resume`
    carries on with an interrupted run, or gives the results of the same run if it has finished.
    Under torchrun only rank 0 writes, and the others return None.
    """
    out, options = Path(out), options or FitOptions()
    folder.check_writable(out)
    if not (overwrite or resume):
        folder.check_vacant(out, *folder.OUTPUTS, folder.CHECKPOINT)
    rows = _read(Path(train), None if test is None else Path(test), options, reading)
    run = _fingerprint(rows, options)
    finished = folder.finished_results(out, run) if resume else None
    if not (overwrite or finished):
        folder.check_vacant(out, *folder.OUTPUTS)
    writes = Ranks.join(available_device(options.device or "cpu")).rank == 0
    if finished:
        return FitResult.from_dict(finished, out) if writes else None

    with catalog.blaming(rows.train_file):
        choice = choose(rows.train, options)
    model = _train(rows, choice, options, out / folder.CHECKPOINT, resume)
    if not writes:
        return None
    result, page = assess(model, rows, choice, options, run, out)
    remember(model, rows.train, result.bounds, choice.among)
    if not overwrite:
        folder.check_vacant(out, *folder.OUTPUTS)  # another fit may have finished meanwhile
    results = json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"
    folder.write(out, model, {folder.RESULTS: results, REPORT: page})
    if overwrite or getattr(model, "history_", None):  # otherwise it is another run's
        (out / folder.CHECKPOINT).unlink(missing_ok=True)
    return result


def _read(
    train_file: Path, test_file: Path | None, options: FitOptions, reading: ReadOptions | None
) -> Rows:
    train = read_labelled(train_file, reading or ReadOptions())
    test, notes, gap = None, list(train.notes), _first_gap(train, train_file)
    if test_file is not None:
        test = read_labelled(test_file, ReadOptions(), train.schema)
        gap = gap or _first_gap(test, test_file)
        notes += [f"{test_file.name}: {note}" for note in test.notes if note not in train.notes]
        trained_on = None if train.groups is None else group_hashes(train.groups)
        test, left_out = in_new_groups(test, trained_on, test_file)
        notes += left_out
    elif options.certificate == "held-out":
        train, test = set_aside(train, options.holdout, options.seed)
    if gap:
        notes.append(f"{gap} is the first with a gap (NaN) or a shorter length.")
    return Rows(train, test, train_file, test_file, notes, gap)


def _first_gap(data: Dataset, file: Path) -> str | None:
    """Found before any split, while a row's number is still that of the file."""
    gaps = np.isnan(data.X).reshape(len(data.X), -1).any(axis=1)
    return f"{file.name}: row {gaps.argmax() + 1} (counting from 1)" if gaps.any() else None


def _fingerprint(rows: Rows, options: FitOptions) -> str:
    sha = hashlib.sha256(repr(options).encode())
    for data in filter(None, (rows.train, rows.test)):
        sha.update(np.ascontiguousarray(data.X).data)
        for column in (data.y, data.groups):
            sha.update(repr(None if column is None else column.tolist()).encode())
    return sha.hexdigest()[:16]


def _train(rows: Rows, choice: Choice, options: FitOptions, checkpoint: Path, resume: bool) -> Any:
    data = rows.train
    assert data.task is not None
    model = catalog.estimator(choice.name, data.task, options)
    if rows.gap and not get_tags(model).input_tags.allow_nan:
        raise InputError(
            f"{rows.gap} has a gap (NaN) or is shorter than the others, which {choice.name} "
            "cannot take. Fill it in, or use --model coscnet."
        )
    resumable = "checkpoint" in model.get_params()
    if resumable:
        model.set_params(checkpoint=checkpoint, resume=resume)
    groups = {"groups": data.groups} if options.certificate == "pac-bayes" else {}
    doing = f"Fitting {choice.name} to {len(data.X):,} rows ({data.task})"
    with stage(doing), catalog.blaming(rows.train_file):
        model.fit(catalog.rows_for(model, data.X), data.y, **groups)
    if resumable:  # the saved model should not point into this folder
        model.set_params(checkpoint=None, resume=False)
    return model
