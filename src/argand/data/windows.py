"""The length of a window, and the windows of a long signal that came as a table or an array."""

import hashlib
import itertools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from argand.data.cells import counted
from argand.data.dataset import Array
from argand.data.source import Request, Rows, Source
from argand.data.targets import group_names
from argand.errors import InputError


def window_for(request: Request) -> int | None:
    """The length of a window, if the user or the model sets it."""
    return request.options.window or (request.trained.shape[-1] if request.trained else None)


def note_windows(request: Request, length: int, window: int) -> None:
    if not window_for(request):
        request.notes.append("A whole capture is one row; --window cuts it into windows.")
    elif length > window:
        _note_rest(length % window, request.notes)


def may_cut(request: Request) -> bool:
    """Whether the user asks for windows, or the model was trained on them."""
    trained = request.trained
    return bool(request.options.window or (trained and "window" in trained.options))


def window_to_cut(rows: Rows, source: Source, request: Request) -> int | None:
    """The window to cut these rows into; None if they are no long signal."""
    if source.window or not may_cut(request):
        return None
    trained = request.trained
    if request.options.window or not trained:
        return request.options.window
    *channels, window = trained.shape
    is_signal = len(rows.X) == 1 or rows.X.shape[1] == math.prod(channels)
    return window if rows.X.ndim == 2 and rows.X.shape[1] != window and is_signal else None


def cut_rows(rows: Rows, window: int, notes: list[str], *, classes: bool = False) -> Rows:
    """Windows of a signal that was stored as a row for each sample, or as a single row.

    No window spans two groups, or two `classes`. A quantity is cut as the signal is.
    """
    is_one_row = len(rows.X) == 1 and rows.y is None
    signal = rows.X.T if is_one_row else rows.X
    if signal.ndim != 2 or signal.shape[1] > window or (classes and signal.shape[1] == window):
        raise InputError(
            f"--window cuts one long signal with a row for each sample, but these rows seem to be "
            f"series already: the shape is {rows.X.shape}."
        )
    y, groups = rows.y, None if is_one_row else rows.groups
    if groups is not None and groups.dtype.kind in "OU":
        groups = group_names(groups)
    starts = _starts(len(signal), window, [groups, y if classes else None])
    _note_rest(len(signal) - window * len(starts), notes)

    def cut(samples: Array) -> Array:
        return np.ascontiguousarray(sliding_window_view(samples, window, axis=0)[starts])

    if y is not None:
        y = y[starts] if classes else cut(y)
    if groups is None:  # one recording, known by its samples
        name = hashlib.blake2b(signal[:4096].T.tobytes(), digest_size=6).hexdigest()
        return Rows(cut(signal), y, np.full(len(starts), name), {"sample_start": starts})
    return Rows(cut(signal), y, groups[starts], {"sample_start": starts})


def _starts(length: int, window: int, columns: list[Array | None]) -> Array:
    """Where windows start, in the stretches over which these columns do not change."""
    changes = [np.flatnonzero(c[1:] != c[:-1]) + 1 for c in columns if c is not None]
    bounds = np.unique(np.concatenate([[0, length], *changes]))
    if (longest := np.diff(bounds).max()) < window:
        what = "the longest stretch of one group and class" if len(bounds) > 2 else "the signal"
        raise InputError(f"{what} has {counted(longest, 'sample')}, but a window takes {window:,}.")
    return np.concatenate(
        [np.arange(start, stop - window + 1, window) for start, stop in itertools.pairwise(bounds)]
    )


def _note_rest(count: int, notes: list[str]) -> None:
    if count:
        notes.append(f"Left out {counted(count, 'sample')} that no whole window holds.")
