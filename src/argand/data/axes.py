"""Which axis of a stored array holds its rows, its channels, and the parts of I/Q values."""

import math
from collections.abc import Sequence

import numpy as np

from argand.data.cells import counted
from argand.data.dataset import Array
from argand.data.source import Request, as_floats
from argand.errors import InputError

_FEW_CHANNELS = 16  # a last axis this short is more likely sensors than time
_COLOURS = 4


def has_rows_last(X: Array, beside: Sequence[Array], request: Request) -> bool:
    """Whether rows run along the last axis, as the target and groups `beside` X or a model show."""
    if X.ndim == 1:
        return False
    # MATLAB's users store rows either way, and NumPy's nearly always first.
    trained, in_matlab = request.trained, request.options.format == "mat"
    if beside:
        first = all(len(values) == len(X) for values in beside)
        last = all(X.shape[-1] in (len(values), values.shape[-1]) for values in beside)
        is_open = first and len(X) == X.shape[-1]
    elif trained:
        row = trained.shape[:-1] if "window" in trained.options else trained.shape
        size = math.prod(row) * (2 if request.options.iq and X.dtype.kind != "c" else 1)
        first, last = math.prod(X.shape[1:]) == size, math.prod(X.shape[:-1]) == size
        is_open = first == last and (first or trained.unequal)
    else:
        return False
    if is_open and in_matlab and min(len(X), X.shape[-1]) > 1:
        raise InputError(
            f"in the shape {X.shape}, rows may run along the first axis or the last. "
            "Give --no-rows-last or --rows-last."
        )
    if last and not first:
        request.notes.append("Rows run along the last axis, since only that fits.")
    return last and not first


def arrange(X: Array, request: Request) -> Array:
    """Rows as (n, features), (n, channels, length) or (n, channels, height, width)."""
    options, notes = request.options, request.notes
    if options.iq and X.dtype.kind != "c":
        return join_parts(as_floats(X))
    is_bytes = X.dtype == np.uint8
    if X.ndim == 1:
        X = X[:, None]
    elif X.ndim == 3 and is_bytes and min(X.shape[1:]) >= 8 and options.channels_last is None:
        notes.append("Rows of 8-bit values in two dimensions are taken for grey images.")
        X = X[:, None]
    elif X.ndim > 2 and _has_channels_last(X, request):
        X = np.moveaxis(X, -1, 1)
    if X.ndim == 3 and X.shape[1] == 2 and X.dtype.kind != "c" and options.iq is None:
        notes.append("There are two real channels; --iq makes them I and Q.")
    return np.array(X, order="C") if X.ndim == 4 and is_bytes else as_floats(X)


def _has_channels_last(X: Array, request: Request) -> bool:
    if request.options.channels_last is not None:
        return request.options.channels_last
    second, last = X.shape[1], X.shape[-1]
    if trained := request.trained:
        channels = trained.shape[0] if len(trained.shape) > 1 else 1
        if (second == channels) != (last == channels):
            return bool(last == channels)
    is_short = last <= _COLOURS < second if X.ndim == 4 else last <= _FEW_CHANNELS
    if is_short and last < second:
        request.notes.append(
            f"The last axis is taken for {counted(last, 'channel')}; "
            "--no-channels-last says otherwise."
        )
        return True
    if last < second:
        request.notes.append(
            f"The second axis is taken for {second:,} channels; --channels-last says otherwise."
        )
    return False


def join_parts(X: Array) -> Array:
    """I and Q lie along the second axis or the last, or else take turns along the last."""
    if X.ndim > 2 and 2 in (X.shape[1], X.shape[-1]):
        X = np.ascontiguousarray(np.moveaxis(X, 1, -1)) if X.shape[1] == 2 else X
        return X.view(np.result_type(X, np.complex64))[..., 0]
    if X.ndim != 2 or X.shape[1] % 2:
        raise InputError(
            f"--iq takes (n, 2, length), (n, length, 2) or (n, 2·length), "
            f"but a row has the shape {X.shape[1:]}."
        )
    return X.view(np.result_type(X, np.complex64))
