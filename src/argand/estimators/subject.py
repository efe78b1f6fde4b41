"""What a certificate needs to know of a model, whichever kind of object that is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from torch import nn

from argand.errors import InputError
from argand.estimators.base import ModuleEstimator
from argand.estimators.repeats import SeenRows
from argand.estimators.scaling import as_tensor
from argand.estimators.validation import Array, check_rows
from argand.training import outputs


@dataclass(frozen=True)
class Subject:
    predictions: Array
    fresh: Array  # whether each row is the first of its kind, and no training row
    classes: Array | None  # None for a regressor
    loss_clip: float | None = None


def subject_of(model: Any, X: Any, training_rows: Any, *, regression: bool) -> Subject:
    """Run `model` on `X`. `regression` says how to read the output of a bare torch module."""
    _check_certifiable(model)
    if training_rows is None:
        return _own_estimator(model, X)
    rows, seen = _array(X), _array(training_rows)
    if rows.shape[1:] != seen.shape[1:]:
        raise InputError(f"X has rows of shape {rows.shape[1:]}, training_rows {seen.shape[1:]}.")
    fresh = _fresh(SeenRows.of(seen), rows)
    if not isinstance(model, nn.Module):
        classes = model.classes_ if is_classifier(model) else None
        return Subject(np.asarray(model.predict(X)), fresh, classes)
    values = _array(outputs(model, X if isinstance(X, torch.Tensor) else as_tensor(rows)))
    if regression:
        return Subject(values, fresh, None)
    if values.ndim != 2 or values.shape[1] < 2 or np.iscomplexobj(values):
        raise InputError(
            "A classifier must give real (n, classes) logits. For a regressor, pass clip=."
        )
    return Subject(values.argmax(axis=1), fresh, np.arange(values.shape[1]))


def _own_estimator(model: Any, X: Any) -> Subject:
    if hasattr(model, "best_estimator_"):
        return _own_estimator(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        return _own_estimator(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if not isinstance(model, ModuleEstimator):
        raise InputError(
            f"A {type(model).__name__} does not remember its training rows. Pass them as "
            "training_rows=, so that held-out rows that repeat them are not counted."
        )
    _check_certifiable(model)
    predictions = model.predict(X)
    fresh = _fresh(model.seen_rows_, check_rows(model, X, reset=False))
    classes, clip = getattr(model, "classes_", None), getattr(model, "loss_clip_", None)
    return Subject(predictions, fresh, classes, clip)


def _check_certifiable(model: Any) -> None:
    if isinstance(model, ModuleEstimator) and model.certificate_refusal:
        raise InputError(model.certificate_refusal)


def _fresh(seen: SeenRows, rows: Array) -> Array:
    fresh = np.zeros(len(rows), dtype=bool)
    fresh[np.unique(seen.cells(rows), return_index=True)[1]] = True
    fresh[seen.contains(rows)] = False
    return fresh


def _array(values: Any) -> Array:
    return values.numpy(force=True) if isinstance(values, torch.Tensor) else np.asarray(values)
