"""report.html: one file with no script, which needs nothing else to be shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

from argand.data.cells import counted
from argand.data.dataset import Array
from argand.report import plots, wording
from argand.report.confusion import Confusion
from argand.report.frequencies import Respond, column_chart, frequency_chart
from argand.report.result import FitResult

_MOST_DOTS = 2000


@dataclass(frozen=True)
class Examples:
    """Rows that the page draws on."""

    name: str  # "held-out" or "training"
    X: Array
    y: Array
    outputs: Array  # a classifier's logits, or a regressor's predictions


def render_page(
    result: FitResult,
    respond: Respond,
    classes: Array | None,
    samples: Sequence[Examples],
    held_out: tuple[Array, Array] | None,
    columns: Sequence[str] | None,
) -> str:
    """The page for a model with these `classes`, or none, whose outputs `respond` gives.

    `samples` are some training rows, then any held-out ones. `held_out` has the target and the
    prediction of every held-out row. `columns` names the columns if the rows are a table's.
    """
    training = samples[0]
    rows = counted(len(training.y), "training row")
    if held_out:
        rows = counted(len(held_out[0]), "held-out row")
    charts: dict[str, Any] = {}
    if columns is None:
        charts["frequencies"] = frequency_chart(respond, training.X)
    else:
        charts["columns"] = column_chart(respond, training.X, columns)
    if classes is not None:
        truth, predicted = held_out or (training.y, classes[training.outputs.argmax(1)])
        charts["confusion"] = Confusion.of(classes, truth, predicted)
        charts["spread"] = plots.histogram(
            "The true class's logit minus the largest other one. Below 0 the model is wrong.",
            "margin",
            {s.name: _margins(classes, s) for s in reversed(samples)},
        )
    else:
        charts["residuals"] = _residual_plot(*held_out or (training.y, training.outputs), rows)
        charts["spread"] = plots.histogram(
            "The distance from each prediction to its target.",
            "error",
            {s.name: _distances(s) for s in reversed(samples)},
        )
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("argand.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals.update(words=wording, SIDE=plots.SIDE)
    return pages.get_template("report.html").render(result=result, charts=charts, rows=rows)


def _margins(classes: Array, sample: Examples) -> Array:
    """A class that the model never learned counts as its least likely one."""
    is_true = sample.y.astype(object)[:, None] == classes.astype(object)
    true = np.where(is_true, sample.outputs, sample.outputs.min(1, keepdims=True)).max(1)
    return np.asarray(true - np.where(is_true, -np.inf, sample.outputs).max(1))


def _distances(sample: Examples) -> Array:
    errors = sample.outputs.reshape(len(sample.y), -1) - sample.y.reshape(len(sample.y), -1)
    return np.asarray(np.hypot.reduce(abs(errors), axis=1))


def _residual_plot(truth: Array, predicted: Array, rows: str) -> plots.Plot:
    caption = f"Residuals on {rows}."
    if truth.size > len(truth) or np.iscomplexobj(predicted):
        caption += " Each output, and each part of a complex one, has a dot of its own."
    predicted = predicted.ravel()
    errors = truth.ravel() - predicted
    if np.iscomplexobj(errors):
        predicted, errors = (np.concatenate([z.real, z.imag]) for z in (predicted, errors))
    if len(errors) > _MOST_DOTS:
        caption += f" These are {_MOST_DOTS:,} of {len(errors):,}, drawn at random."
    shown = np.random.default_rng(0).permutation(len(errors))[:_MOST_DOTS]
    return plots.residuals(caption, predicted[shown], errors[shown])
