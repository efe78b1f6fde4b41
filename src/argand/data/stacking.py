"""Puts series and pieces together in one array, with NaN after the end of short ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from argand.data.dataset import Array
from argand.data.limits import check_expansion, check_values
from argand.data.source import Rows


def pad(series: Sequence[Array], length: int | None = None) -> Array:
    """Stack series along a new first axis."""
    return _concatenate([one[None] for one in series], length)


def join(pieces: Iterator[Rows]) -> Rows:
    """One `Rows` of all the pieces."""
    runs: list[_Run] = []
    rest, count = [], 0
    for rows in pieces:
        count += len(rows.X)
        check_values((count, *rows.X.shape[1:]))
        if not runs or not runs[-1].extend(rows.X):
            runs.append(_Run(rows.X))
        rest.append(replace(rows, X=np.empty(0)))
    X = runs[0].trimmed() if len(runs) == 1 else _concatenate([run.trimmed() for run in runs])
    y, groups, lines = (
        None if getattr(rows, name) is None else np.concatenate([getattr(r, name) for r in rest])
        for name in ("y", "groups", "lines")
    )
    ids = {name: np.concatenate([r.ids[name] for r in rest]) for name in rows.ids}
    return Rows(X, y, groups, ids, lines)


class _Run:
    """Rows of one shape in an array that grows in place, so that a large file is not held twice."""

    def __init__(self, X: Array) -> None:
        self._X, self._count, self._is_own = X, len(X), False

    def extend(self, X: Array) -> bool:
        """Add rows, or say that they are of another shape or type."""
        if (X.shape[1:], X.dtype) != (self._X.shape[1:], self._X.dtype):
            return False
        start, self._count = self._count, self._count + len(X)
        if self._count > len(self._X):
            self._resize(self._count + self._count // 8)
        self._X[start : self._count] = X
        return True

    def trimmed(self) -> Array:
        if self._count < len(self._X):
            self._resize(self._count)
        return self._X

    def _resize(self, count: int) -> None:
        if not self._is_own:
            self._X, self._is_own = self._X.copy(), True
        self._X.resize((count, *self._X.shape[1:]), refcheck=False)  # nothing else refers to it


def _concatenate(parts: Sequence[Array], length: int | None = None) -> Array:
    length = length or max(part.shape[-1] for part in parts)
    shape = (sum(map(len, parts)), *parts[0].shape[1:-1], length)
    dtype = np.result_type(*{part.dtype for part in parts})
    check_values(shape)
    # One long row among many short ones would make the array nearly all padding.
    size = math.prod(shape) * dtype.itemsize
    check_expansion(sum(part.nbytes for part in parts), size, "cut its longest series shorter")
    whole, start = np.full(shape, np.nan, dtype), 0
    for part in parts:
        whole[start : start + len(part), ..., : part.shape[-1]] = part
        start += len(part)
    return whole
