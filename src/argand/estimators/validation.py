"""Checks on the arrays that users hand to an estimator: scikit-learn's, extended to complex."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import validate_data

from argand.errors import InputError

Array = NDArray[Any]


def check_rows(estimator: Any, X: Any, *, reset: bool) -> Array:
    """`X` as a real or complex array, held against the rows that `estimator` was fitted on.

    The estimator's tags say what it takes: `three_d_array` for channels and images, and
    `allow_nan` for gaps and for series of unequal length, which are padded with NaN.
    """
    tags = get_tags(estimator).input_tags
    if tags.allow_nan:
        X = _padded(X)
    values = _numbers(X, estimator=estimator, input_name="X", allow_nd=tags.three_d_array)
    if values.ndim > 4 or values[0].size == 0:
        raise InputError(
            "X should be (n, length), (n, channels, length) or (n, channels, height, width), "
            f"but it is {values.shape}."
        )
    _check_finite(values, "X", gaps=tags.allow_nan)
    if reset:
        estimator.row_shape_ = list(values.shape[1:])
        estimator.complex_input_ = bool(np.iscomplexobj(values))
        estimator.any_length_ = bool(
            tags.allow_nan and values.ndim < 4 and np.isnan(values[..., -1]).any()
        )
    else:
        values = _like_training_rows(estimator, values)
    if reset or values.shape[1] == estimator.n_features_in_:
        named = X if hasattr(X, "columns") else values
        validate_data(estimator, named, reset=reset, skip_check_array=True)
    return values


def check_quantities(y: Any) -> Array:
    """Regression targets as a finite real or complex array, `(n,)` or `(n, targets)`."""
    values = _numbers(y, input_name="y", ensure_2d=False)
    _check_finite(values, "y", gaps=False)
    return values.astype(np.result_type(values, np.float64))


def _numbers(values: Any, **options: Any) -> Array:
    if hasattr(values, "__array__") or isinstance(values, list | tuple):
        array = np.asarray(values)
        if np.iscomplexobj(array):
            check_array(array.real, ensure_all_finite=False, **options)
            return array
    # Bytes stay bytes, since images would grow eightfold.
    dtype = [np.float64, np.float32, np.uint8]
    return np.asarray(check_array(values, dtype=dtype, ensure_all_finite=False, **options))


def _padded(X: Any) -> Any:
    is_object_array = isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1
    if not (isinstance(X, list | tuple) or is_object_array):
        return X
    rows = [np.asarray(row) for row in X]
    if len({row.shape for row in rows}) < 2 or min(row.ndim for row in rows) == 0:
        return X
    if len({row.shape[:-1] for row in rows}) > 1:
        raise InputError("The series in X may differ in length, but not in their channels.")
    shape = (len(rows), *rows[0].shape[:-1], max(row.shape[-1] for row in rows))
    padded = np.full(shape, np.nan, np.result_type(np.float32, *{row.dtype for row in rows}))
    for target, row in zip(padded, rows, strict=True):
        target[..., : row.shape[-1]] = row
    return padded


def _check_finite(values: Array, name: str, *, gaps: bool) -> None:
    rows = values.reshape(len(values), -1)
    finite = np.isfinite(rows)
    if finite.all():
        return
    bad = np.isinf(rows) if gaps else ~finite
    if bad.any():
        row, place = np.unravel_index(bad.argmax(), bad.shape)
        what = "infinity" if np.isinf(rows[row, place]) else "NaN"
        raise InputError(
            f"{name} contains {what} in row {row + 1}, at position {place + 1} (counting from 1). "
            "Replace the value or remove the row."
        )
    empty = ~finite.any(axis=1)
    if empty.any():
        raise InputError(
            f"Row {empty.argmax() + 1} of {name} (counting from 1) is all NaN. Remove the row."
        )


def _like_training_rows(estimator: Any, values: Array) -> Array:
    name, expected = type(estimator).__name__, tuple(estimator.row_shape_)
    if np.iscomplexobj(values) and not estimator.complex_input_:
        raise InputError(f"X is complex, but {name} was fitted on real values.")
    given = values.shape[1:]
    if {given[:-1], expected[:-1]} == {(), (1,)}:  # one channel, with or without its axis
        values = values.reshape(len(values), *expected[:-1], -1)
        given = values.shape[1:]
    if given == expected or (estimator.any_length_ and given[:-1] == expected[:-1]):
        return values
    if len(given) == len(expected) == 1:
        raise InputError(
            f"X has {given[0]} features, but {name} is expecting {expected[0]} features as input."
        )
    raise InputError(f"The rows of X have shape {given}, but {name} was fitted on {expected}.")
