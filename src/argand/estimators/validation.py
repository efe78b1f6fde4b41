"""Checks on the arrays that users hand to an estimator: scikit-learn's, extended to complex."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from argand.errors import InputError

Array = NDArray[Any]

_COMPLEX = (complex, np.complexfloating)


@contextmanager
def input_errors() -> Iterator[None]:
    """Raise NumPy's and scikit-learn's complaints about input as `InputError`."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error


def unwrapped(values: Any) -> Any:
    """A tensor as an array, and a masked array with NaN under its mask. Anything else as it is."""
    if isinstance(values, torch.Tensor):
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
    if np.ma.is_masked(values):
        return np.where(values.mask, np.nan, values.data)
    return values


@input_errors()
def check_lengths(*arrays: Any) -> None:
    """Refuse arrays that differ in their number of rows. None stands for an absent one."""
    check_consistent_length(*arrays)


@input_errors()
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
        named = X if hasattr(X, "columns") and X.shape == values.shape else values
        validate_data(estimator, named, reset=reset, skip_check_array=True)
    return values


@input_errors()
def label_column(y: Any) -> Array:
    """Labels as `(n,)`, whichever classes they name."""
    if isinstance(getattr(y, "dtype", None), np.dtypes.StringDType):
        y = y.astype(object)
    return np.asarray(column_or_1d(unwrapped(y), warn=True))


@input_errors()
def check_labels(y: Any) -> Array:
    """Labels to learn from: all text or all whole numbers, with none missing."""
    labels = label_column(y)
    if labels.dtype.kind in "mM":
        raise InputError("y holds dates or durations. Give the labels as text, with y.astype(str).")
    if labels.dtype.kind in "OSU":
        # As given, since NumPy turns a NaN in a list of texts into the text "nan".
        given = np.asarray(y, dtype=object).ravel().tolist()
        kind = str if any(isinstance(label, str) for label in given) else Real | np.bool_
        for row, label in enumerate(given, 1):
            if not isinstance(label, kind) or label != label:
                raise InputError(
                    f"y has the label {label!r} in row {row} (counting from 1). Labels are all "
                    "text or all whole numbers, and none may be missing."
                )
        labels = labels if kind is str else np.array(given)
    if labels.dtype.kind == "f":
        check_quantities(labels)
    check_classification_targets(labels)
    return labels


@input_errors()
def check_quantities(y: Any) -> Array:
    """Regression targets as a finite real or complex array, `(n,)` or `(n, targets)`."""
    values = _numbers(y, input_name="y", ensure_2d=False)
    _check_finite(values, "y", gaps=False)
    return values.astype(np.result_type(values, np.float64))


def _numbers(values: Any, **options: Any) -> Array:
    values = unwrapped(values)
    if hasattr(values, "__array__") or isinstance(values, list | tuple):
        array = np.asarray(values)
        # A table with complex and boolean columns comes as objects.
        if array.dtype == object and any(isinstance(v, _COMPLEX) for v in array.flat):
            array = array.astype(complex)
        if np.iscomplexobj(array):
            check_array(array.real, ensure_all_finite=False, **options)
            return array if array.dtype == np.complex64 else array.astype(complex, copy=False)
    # Bytes stay bytes, since images would grow eightfold.
    dtype = [np.float64, np.float32, np.uint8]
    return np.asarray(check_array(values, dtype=dtype, ensure_all_finite=False, **options))


def _padded(X: Any) -> Any:
    is_object_array = isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1
    if not (isinstance(X, list | tuple) or is_object_array):
        return X
    rows = [np.asarray(unwrapped(row)) for row in X]
    if len({row.shape for row in rows}) < 2 or min(row.ndim for row in rows) == 0:
        return rows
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
