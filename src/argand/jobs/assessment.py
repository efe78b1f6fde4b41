"""From a fitted model to its certificate, its other bounds and its report."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from argand.bounds import Bound
from argand.data import Dataset
from argand.data.cells import counted
from argand.errors import InputError
from argand.estimators.certificate import Certificate, certify
from argand.jobs import catalog, inspection
from argand.jobs.choice import Choice
from argand.jobs.held_out import units, unlearned_classes
from argand.jobs.options import FitOptions
from argand.jobs.saved import own_bounds
from argand.progress import stage
from argand.report.page import render_page
from argand.report.result import FitResult


@dataclass(frozen=True)
class Rows:
    """The data of one fit."""

    train: Dataset
    test: Dataset | None
    train_file: Path
    test_file: Path | None
    notes: list[str]
    gap: str | None  # the place of the first NaN in either file


def assess(
    model: Any, rows: Rows, choice: Choice, options: FitOptions, run: str, out: Path
) -> tuple[FitResult, str]:
    """The result for a fitted `model`, and its page."""
    train, test, classes = rows.train, rows.test, getattr(model, "classes_", None)
    bounds, notes = own_bounds(model), rows.notes + catalog.unused_options(model, options)
    randomized, randomized_error = bool(bounds), None
    held_out: Certificate | None = None
    # One more pass over the rows is little after many epochs, but would double a closed-form fit.
    whole = bool(getattr(model, "history_", None))
    samples = [inspection.examples(model, train, "training", options.seed, whole=whole)]
    if test is not None:
        with stage("Certifying"), catalog.blaming(rows.test_file or rows.train_file):
            X = catalog.rows_for(model, test.X)
            held_out = certify(model, X, test.y, options.delta, groups=test.groups)
            randomized_error = model.expected_error(X, test.y) if randomized else None
        bounds.append(held_out.bound)
        notes += unlearned_classes(model, test)
        samples.append(inspection.examples(model, test, "held-out", options.seed))
    elif not randomized:
        bounds.append(_no_certificate(model, train, options.delta))

    analysis, why_not = None, None
    try:
        analysis = inspection.analysis_of(model)
    except InputError as error:  # no reason to lose the model and its certificate
        why_not = str(error)
    else:
        # The spectral bound takes the architecture as fixed, so a choice shares out its δ.
        delta = options.delta / choice.among
        bounds += inspection.spectral_bounds(model, analysis, samples[0], delta)

    result = FitResult(
        model=choice.name,
        model_reason=choice.reason,
        task="regression" if classes is None else "classification",
        description=options.description,
        train=rows.train_file.name,
        train_rows=len(train.X),
        row_shape=list(train.X.shape[1:]),
        complex=model.complex_input_,
        classes=None if classes is None else len(classes),
        grouped=(train if randomized or test is None else test).groups is not None,
        test=rows.test_file.name if rows.test_file else None,
        test_rows=held_out.rows if held_out else 0,
        repeated_rows=held_out.repeated if held_out else 0,
        test_error=held_out.test_error if held_out else None,
        test_rmse=held_out.test_rmse if held_out else None,
        randomized=randomized,
        randomized_test_error=randomized_error,
        certificate=bounds[0],
        bounds=bounds,
        analysis=analysis.to_dict() if analysis else None,
        analysis_reason=why_not,
        notes=notes,
        seed=options.seed,
        run=run,
        folder=out,
    )
    with stage("Writing the report"):
        answers = None
        if held_out and test is not None and test.y is not None:
            answers = test.y, held_out.predictions
        respond, columns = partial(inspection.outputs_of, model), _columns(train, choice)
        return result, render_page(result, respond, classes, samples, answers, columns)


def _no_certificate(model: Any, train: Dataset, delta: float) -> Bound:
    size = int(units(train).max()) + 1
    reason = f"Too few to set any aside: {counted(size, 'row')}. Give --test FILE."
    if train.groups is not None:
        reason = (
            f"The rows form only {counted(size, 'independent group')}, too few to set any aside. "
            "Give --test FILE, or say with --group which rows depend on each other "
            "(for the independent bursts of a SigMF recording, --group annotation)."
        )
    trivial = 1 - 1 / len(model.classes_) if hasattr(model, "classes_") else model.loss_clip_
    about = "the error of this model on new rows"
    return Bound("Held-out bound", "certified", None, trivial, delta, about, reason=reason)


def _columns(data: Dataset, choice: Choice) -> list[str] | None:
    """The names of a table's columns; None for rows whose values come in a meaningful order."""
    ordered = data.layout in ("series", "images") or choice.name in ("coscnet", "cnn")
    if ordered or data.X.ndim > 2:
        return None
    return list(data.feature_names or (f"column {i}" for i in range(data.X.shape[1])))
