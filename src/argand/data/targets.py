"""Reads a target, and holds the one rule for whether it means classes or a quantity."""

import cmath
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from argand.data.cells import TRUTH, is_missing, number, shown
from argand.data.dataset import Array
from argand.data.limits import check_expansion
from argand.data.options import Task
from argand.data.schema import LabelKind, Schema
from argand.data.source import Request
from argand.data.spelling import EXACT, as_commonest, as_trained, composed, group_name
from argand.errors import InputError

Place = Callable[[int], str]  # says where a row stands in its file

_FEW_CLASSES = 20
_CODE = re.compile(r"[+-]?0\d+|\d{16,}")  # digits that lose something as a number


@dataclass(frozen=True)
class Target:
    y: Array
    task: Task
    labels: LabelKind | None = None
    classes: list[str | float] = field(default_factory=list)


def means_classes(y: Array) -> bool:
    """Whether a target means classes, and not a quantity.

    Text does. One column of whole numbers does if it has two values at most; or 20 at most, with
    two rows for each; or if the values count from 0 or 1 without a gap, and meet one of those two.
    """
    if y.dtype.kind in "OUSb":
        return True
    if y.ndim > 1 or y.dtype.kind == "c" or not _is_whole(y):
        return False
    values = np.unique(y)
    few, repeated = len(values) <= _FEW_CLASSES, 2 * len(values) <= len(y)
    counted = values[0] in (0, 1) and int(values[-1]) - int(values[0]) == len(values) - 1
    return len(values) <= 2 or few + repeated + counted >= 2


def read_target(
    raw: Array,
    task: Task | None,
    request: Request,
    place: Place,
    *,
    decimal: str | None = ".",
    named_as_classes: bool = False,
    paired: bool = False,
) -> Target | None:
    """Turn cells or numbers into labels or a quantity. None if a file to predict has them blank.

    With `paired`, the second half of the columns are the imaginary parts of the first.
    """
    trained = request.trained
    raw = raw[:, 0] if raw.ndim == 2 and raw.shape[1] == 1 else raw
    if raw.dtype.kind in "OU":
        if trained and _all_blank(raw, trained):
            return None
        raw = _from_text(raw, task, trained, place, decimal)
    if raw.dtype.kind == "c" and not raw.imag.any():
        raw = raw.real  # NumPy writes the labels of a complex table as 1+0j
    if raw.dtype.kind in "fc":
        unsound = ~np.isfinite(raw).reshape(len(raw), -1).all(axis=1)
        if trained and np.isnan(raw).all():
            return None
        if unsound.any():
            raise InputError(f"{place(int(unsound.argmax()))}: the target is missing or infinite.")
    if paired:
        real, imaginary = np.split(raw, 2, axis=1)
        raw = real + 1j * imaginary
        raw = raw[:, 0] if raw.shape[1] == 1 else raw
    if task is None:
        told = named_as_classes and raw.ndim == 1 and raw.dtype.kind == "f" and _is_whole(raw)
        task = "classification" if told or means_classes(raw) else "regression"
    if task == "regression":
        return Target(raw.astype(complex if raw.dtype.kind == "c" else float), task)
    if raw.ndim > 1:
        raise InputError("classes take one column, but the --target has several.")
    return _classes(raw, request)


def group_names(raw: Array) -> Array:
    cells = raw.tolist()
    return _respelled(cells, {cell: group_name(cell) for cell in set(cells)})


def read_groups(raw: Array, place: Place) -> Array:
    """Groups as text, with none missing."""
    groups = group_names(raw)
    if (missing := np.isin(groups, ["", "nan"])).any():
        raise InputError(f"{place(int(missing.argmax()))}: the group is missing.")
    return groups


def _is_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool(
        ((values == values.round()) & (abs(values) < EXACT)).all()
    )


def _respelled(cells: list[Any], spellings: dict[Any, str]) -> Array:
    texts = list(spellings.values())
    # NumPy gives every string the room of the longest.
    size = 4 * max(map(len, texts)) * len(cells)
    check_expansion(sum(map(len, texts)) + 8 * len(cells), size, "shorten its longest label")
    return _looked_up(cells, spellings)


def _looked_up(cells: list[Any], values: dict[Any, Any]) -> Array:
    codes = {cell: k for k, cell in enumerate(values)}
    return np.array(list(values.values())).take(np.fromiter(map(codes.get, cells), np.intp))


def _all_blank(cells: Array, trained: Schema) -> bool:
    return all(is_missing(cell) and cell not in trained.classes for cell in cells.flat)


def _from_text(
    raw: Array, task: Task | None, trained: Schema | None, place: Place, decimal: str | None
) -> Array:
    """Numbers if the cells are all numbers; otherwise the text itself."""
    cells: list[str] = raw.ravel().tolist()
    values = {cell: number(cell, decimal) for cell in dict.fromkeys(cells)}

    def refuse(cell: str, cause: str) -> InputError:
        return InputError(f"{place(cells.index(cell) * len(raw) // len(cells))}: {cause}")

    words = [cell for cell, value in values.items() if value is None]
    if task == "regression" or raw.ndim > 1:
        as_text = False
    elif trained and trained.labels:
        as_text = trained.labels == "text"
    else:
        # "NA" is a label among other text, or where the user says so; among numbers it is a gap.
        lettered = [c for c in values if is_missing(c) and c.lower() not in ("", "nan", "?")]
        only_codes = [c for c in values if _CODE.fullmatch(c) or c.lower() in TRUTH]
        as_text = bool(words or only_codes or (lettered and task))
        numbers = [v for v in values.values() if isinstance(v, float) and not math.isnan(v)]
        # A few words among many numbers are slips, not classes.
        if words and task is None and len(numbers) >= 2:
            rare = 10 * sum(values[cell] is None for cell in cells) <= len(cells)
            if rare or not means_classes(np.array(numbers * 2)):
                advice = "If it is a class, give --task classification."
                cause = f"the target {shown(words[0])} is not a number, as others are. {advice}"
                raise refuse(words[0], cause)
    if as_text:
        for cell in values:
            if not cell.strip():
                raise refuse(cell, "the target is missing.")
        return _respelled(cells, {cell: composed(cell) for cell in values})
    if words:
        raise refuse(words[0], f"the target {shown(words[0])} is not a number.")
    for cell, value in values.items():
        if value is not None and not cmath.isfinite(value):
            advice = " If it is a class, give --task classification."
            is_gap = cell.lower() in ("", "nan", "?") or not is_missing(cell) or task
            raise refuse(
                cell,
                f"the target is missing or infinite ({shown(cell)}).{'' if is_gap else advice}",
            )
    return _looked_up(cells, values).reshape(raw.shape)


def _classes(y: Array, request: Request) -> Target:
    """Labels as whole numbers or as text, spelled as they were in training."""
    trained, match_case = request.trained, request.options.match_case
    kind: LabelKind = "text" if y.dtype.kind in "Uc" else "whole" if _is_whole(y) else "fraction"
    if trained and trained.labels and trained.labels != "whole":
        kind = trained.labels
    if kind == "whole":
        y = y.astype(np.int64)
        return Target(y, "classification", kind, np.unique(y).tolist())
    values = np.unique(y)
    codes = np.searchsorted(values, y)
    if kind == "fraction":
        return Target(
            values.astype(float).astype(str)[codes], "classification", kind, values.tolist()
        )
    labels = [str(value) for value in values.tolist()]
    if trained:
        labels = as_trained(labels, [str(label) for label in trained.classes], match_case)
    else:
        counts = Counter(dict(zip(labels, np.bincount(codes).tolist(), strict=True)))
        labels = as_commonest(counts, match_case, request.notes)
    return Target(np.array(labels)[codes], "classification", kind, [*sorted(set(labels))])
