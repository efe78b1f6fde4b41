"""A fitted estimator's layers, and the spectral bounds on a sample of rows."""

from typing import Any

import numpy as np

from argand.analysis import Analysis, analyze, error_bounds, loss_bounds
from argand.bounds import Bound
from argand.data import Dataset
from argand.data.dataset import Array
from argand.errors import InputError
from argand.jobs.catalog import rows_for
from argand.jobs.held_out import independent_sample
from argand.report.page import Examples


def outputs_of(model: Any, X: Array) -> Array:
    """A classifier's logits, with a column for each class, or a regressor's predictions."""
    if not hasattr(model, "classes_"):
        return np.asarray(model.predict(rows_for(model, X)))
    logits: Array = model.decision_function(rows_for(model, X))
    return np.stack([-logits / 2, logits / 2], axis=1) if logits.ndim == 1 else logits


def examples(model: Any, data: Dataset, name: str, seed: int, *, whole: bool = False) -> Examples:
    """Independent rows of `data`, with what `model` makes of them."""
    sample = independent_sample(data, seed, whole=whole)
    assert sample.y is not None
    return Examples(name, sample.X, sample.y, outputs_of(model, sample.X))


def analysis_of(model: Any, row_shape: tuple[int, ...] | None = None) -> Analysis:
    """The analysis of `model.module_`, on rows like those of training unless a shape is given."""
    dtype = np.complex64 if model.complex_input_ else np.float32
    return analyze(model.module_, np.zeros((1, *(row_shape or model.row_shape_)), dtype))


def spectral_bounds(model: Any, analysis: Analysis, sample: Examples, delta: float) -> list[Bound]:
    """The certified spectral bound, then the papers' bounds as published."""
    rows, module = sample.X.reshape(len(sample.X), *analysis.input_shape), model.module_
    if not hasattr(model, "classes_"):
        outputs, clip = sample.outputs, model.loss_clip_
        return loss_bounds(analysis, rows, outputs, sample.y, clip, delta, module=module)
    column = {label: index for index, label in enumerate(model.classes_.tolist())}
    if unknown := [label for label in sample.y.tolist() if label not in column]:
        raise InputError(f"the label {unknown[0]!r} is no class of the model, so it has no margin.")
    labels = np.array([column[label] for label in sample.y.tolist()])
    return error_bounds(analysis, rows, sample.outputs, labels, delta, module=module)
