"""Certifies an online learner by predicting each row before it learns from that row."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from argand.bounds import Bound, check_delta, stream_bound
from argand.bounds.means import check_positive
from argand.errors import InputError
from argand.estimators.distances import as_rows_alike, distances
from argand.estimators.validation import Array, check_lengths, unwrapped
from argand.progress import track


def certify_sequential(
    estimator: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    *,
    batch_size: int = 1,
    clip: float | None = None,
    classes: Any = None,
) -> Bound:
    """Train `estimator` in place through `partial_fit`, in row order, and certify its predictions.

    The rows may depend on each other and drift. The bound is about the predictions made along
    this stream, not about later rows. An unfitted estimator only learns from the first batch; a
    fitted one must not have seen these rows.

    Args:
        batch_size: How many rows are predicted, and then learned from, at a time.
        clip: For a regressor, whose loss is min(‖prediction − y‖₂, clip). Fix it beforehand.
        classes: For a classifier, every label that can occur; by default, those in `y`.
    """
    name = type(estimator).__name__
    if not hasattr(estimator, "partial_fit"):
        raise InputError(
            f"{name} has no partial_fit. Record the loss of each prediction yourself, and pass "
            "the losses to argand.bounds.stream_bound."
        )
    check_delta(delta)
    check_positive(batch_size=batch_size)
    X, y = unwrapped(X), np.asarray(unwrapped(y))
    check_lengths(X, y)
    options, assumptions = {}, []
    if classifier := is_classifier(estimator):
        if classes is None and not hasattr(estimator, "classes_"):
            classes = np.unique(y)
            assumptions.append("the set of labels in the stream counts as known from the start")
        options, clip = {"classes": classes}, 1.0
    elif clip is None:
        raise InputError(
            "A regressor's loss must be bounded: pass clip, the error beyond which a miss is no "
            "worse, in the target's units. Choose it before looking at the stream."
        )
    check_positive(clip=clip)
    first = 0 if _is_fitted(estimator) else batch_size
    if len(y) <= first:
        raise InputError(f"The stream has {len(y)} rows, which leaves none for {name} to predict.")

    losses = []
    for start in track(range(0, len(y), batch_size), "Predicting, then learning"):
        batch = slice(start, start + batch_size)
        rows = _safe_indexing(X, batch)
        if start >= first:
            losses.append(_losses(np.asarray(estimator.predict(rows)), y[batch], classifier))
        estimator.partial_fit(rows, y[batch], **options)
    # fmin charges a NaN prediction in full.
    bound = stream_bound(np.fmin(np.concatenate(losses), clip), clip, delta)
    if classifier:
        bound = replace(
            bound,
            trivial=1 - 1 / max(len(np.unique(y)), 2),
            about="the chance that each prediction is wrong, given the rows before it, averaged "
            "over this stream; not the error rate of the final model on later rows",
            assumptions=(bound.assumptions[0], *assumptions),
        )
    return bound


def _losses(predicted: Array, truth: Array, classifier: bool) -> Array:
    if classifier:
        truth, predicted = as_rows_alike(truth, predicted)
        return np.asarray((predicted != truth).any(axis=1), dtype=float)
    return distances(truth, predicted)


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True
