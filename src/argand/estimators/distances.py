"""How far predicted quantities lie from their targets."""

import numpy as np

from argand.errors import InputError
from argand.estimators.validation import Array, check_lengths


def as_rows_alike(truth: Array, predicted: Array) -> tuple[Array, Array]:
    """Both as `(n, targets)`, so that neither can broadcast against the other."""
    check_lengths(truth, predicted)
    truth, predicted = truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1)
    if truth.shape != predicted.shape:
        raise InputError(
            f"y has {truth.shape[1]} targets in a row, but the model predicts {predicted.shape[1]}."
        )
    return truth, predicted


def distances(truth: Array, predicted: Array) -> Array:
    """‖prediction − target‖₂ for each row, with no squares to overflow or vanish."""
    truth, predicted = as_rows_alike(truth, predicted)
    return np.asarray(np.hypot.reduce(abs(predicted - truth.astype(complex)), axis=1))
