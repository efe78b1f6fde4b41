"""What a certificate needs to know of a model, whichever kind of object that is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from sklearn.base import is_classifier
from sklearn.pipeline import FeatureUnion, Pipeline
from torch import nn

from argand.bounds.evidence import numbered
from argand.errors import InputError
from argand.estimators.base import ModuleEstimator
from argand.estimators.repeats import SeenRows
from argand.estimators.scaling import as_tensor
from argand.estimators.validation import Array, check_rows, input_errors, unwrapped
from argand.training import outputs

# Steps whose `transform` of a training row is not what their `fit_transform` passed on.
_DISGUISING = {"TargetEncoder", "NMF", "MiniBatchNMF", "LocallyLinearEmbedding"}


@dataclass(frozen=True)
class Subject:
    predictions: Array
    fresh: Array  # whether each row is the first of its kind, and no training row
    classes: Array | None  # None for a regressor
    loss_clip: float | None = None


def subject_of(model: Any, X: Any, training_rows: Any, *, regression: bool) -> Subject:
    """Run `model` on `X`. `regression` says how to read the output of a bare torch module."""
    *front, last = _steps(model)
    own = isinstance(last, ModuleEstimator)
    if own and last.certificate_refusal:
        raise InputError(last.certificate_refusal)
    if training_rows is None:
        if forgetful := [step for step in front if _disguises(step)] if own else [last]:
            raise InputError(
                f"With a {type(forgetful[0]).__name__}, the model cannot recognise its training "
                "rows. Pass them as training_rows=, so that repeats of them are not counted."
            )
        return _own_estimator(model, X)
    rows, seen = _comparable(X, training_rows)
    fresh = _fresh(SeenRows.of(seen), rows)
    if own:
        subject = _own_estimator(model, X)
        return replace(subject, fresh=subject.fresh & fresh)
    if isinstance(model, nn.Module):
        return _torch_module(model, X, fresh, regression)
    classes = model.classes_ if is_classifier(model) else None
    return Subject(np.asarray(model.predict(X)), fresh, classes)


def _steps(model: Any) -> Iterator[Any]:
    """The fitted estimators inside searches, pipelines and unions. The last one predicts."""
    if isinstance(model, ModuleEstimator):
        yield model
        return
    from sklearn.compose import ColumnTransformer  # slow to import, and no command needs it

    if hasattr(model, "best_estimator_"):
        parts = [model.best_estimator_]
    elif isinstance(model, Pipeline):
        parts = [step for _, step in model.steps]
    elif isinstance(model, FeatureUnion):
        parts = [step for _, step in model.transformer_list]
    elif isinstance(model, ColumnTransformer):
        parts = [step for _, step, _ in getattr(model, "transformers_", [])]
    else:
        parts = []
        yield model
    for part in parts:
        yield from _steps(part)


def _disguises(step: Any) -> bool:
    randomized_pca = getattr(step, "_fit_svd_solver", None) == "randomized"
    return randomized_pca or type(step).__name__ in _DISGUISING


def _own_estimator(model: Any, X: Any) -> Subject:
    if hasattr(model, "best_estimator_"):
        return _own_estimator(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        return _own_estimator(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    predictions = model.predict(X)
    fresh = _fresh(model.seen_rows_, check_rows(model, X, reset=False))
    classes, clip = getattr(model, "classes_", None), getattr(model, "loss_clip_", None)
    return Subject(predictions, fresh, classes, clip)


def _torch_module(module: nn.Module, X: Any, fresh: Array, regression: bool) -> Subject:
    inputs = X if isinstance(X, torch.Tensor) else as_tensor(np.asarray(X))
    values = unwrapped(outputs(module, inputs))
    if regression:
        return Subject(values, fresh, None)
    if values.ndim != 2 or values.shape[1] < 2 or np.iscomplexobj(values):
        raise InputError(
            "A classifier must give real (n, classes) logits. For a regressor, pass clip=."
        )
    return Subject(values.argmax(axis=1), fresh, np.arange(values.shape[1]))


def _fresh(seen: SeenRows, rows: Array) -> Array:
    fresh = np.zeros(len(rows), dtype=bool)
    fresh[np.unique(seen.cells(rows), return_index=True)[1]] = True
    fresh[seen.contains(rows)] = False
    return fresh


@input_errors()
def _comparable(X: Any, training_rows: Any) -> tuple[Array, Array]:
    """Both as `(n, values)` numbers, in which each distinct text has a number of its own."""
    rows, seen = np.asarray(unwrapped(X)), np.asarray(unwrapped(training_rows))
    if not (rows.ndim and seen.ndim and rows.size and seen.size):
        raise InputError("X and training_rows must be dense, with at least one row each.")
    if rows.shape[1:] != seen.shape[1:]:
        raise InputError(f"X has rows of shape {rows.shape[1:]}, training_rows {seen.shape[1:]}.")
    rows, seen = rows.reshape(len(rows), -1), seen.reshape(len(seen), -1)
    if {rows.dtype.kind, seen.dtype.kind} <= set("biufc"):
        return rows, seen
    columns = np.concatenate([rows, seen], dtype=object).T
    both = np.stack([_column_numbers(column) for column in columns], axis=1)
    return both[: len(rows)], both[len(rows) :]


def _column_numbers(column: Array) -> Array:
    try:
        return column.astype(float)
    except (TypeError, ValueError):
        return numbered(map(str, column))
