"""Chooses the rows, the target and the groups among a file's arrays."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from argand.data.axes import arrange, has_rows_last
from argand.data.cells import listing, shown
from argand.data.dataset import Array, Layout
from argand.data.limits import rows_in_piece
from argand.data.matlab import mat_arrays
from argand.data.names import GROUP_NAME, TARGET_NAMES
from argand.data.source import Request, Rows, Source
from argand.data.stores import Stored, npy_arrays, npz_arrays
from argand.data.streams import blaming, plain_name
from argand.data.windows import may_cut
from argand.errors import InputError

_ROW_NAMES = {"x", "data", "features", "images", "signals", "inputs", "iq"}
_SPLIT = re.compile(r"_?(train|test|valid|val)_?")
_STORES = {"npy": npy_arrays, "npz": npz_arrays, "mat": mat_arrays}


def read_arrays(request: Request) -> Source:
    arrays = _STORES[str(request.options.format)](request.path)
    name = _rows_name(arrays, request)
    stored = arrays[name]
    first = stored.load()
    if first.dtype.kind not in "biufc" or not 1 <= first.ndim <= 4 or not first.size:
        raise InputError(
            f"rows need numbers in 1 to 4 dimensions, but {name or 'the array'} is {first.dtype} "
            f"of shape {first.shape}."
        )
    others = {key: value for key, value in arrays.items() if key != name}
    if request.options.format == "npy":
        name = plain_name(request.path).stem
        others = _companions(request.path) if _SPLIT.sub("", name) in _ROW_NAMES else {}
    rows_last = request.options.rows_last
    column = _target_column(first.T if rows_last else first, request)
    y = _target(others, name, request) if column is None else None
    groups = _groups(others, name, request)
    if rows_last is None:
        beside = [values for values in (y, groups) if values is not None]
        rows_last = column is None and has_rows_last(first, beside, request)

    def all_rows() -> Array:
        X = stored.load()
        return np.moveaxis(X, -1, 0) if rows_last else X

    def arranged(X: Array) -> Array:
        return arrange(X if column is None else np.delete(X, column, axis=1), request)

    shape = all_rows().shape
    if column is not None:
        y = all_rows()[:, column]
    elif y is not None:
        turned = rows_last and y.shape[-1] == shape[0]
        y = _from_one_hot(np.moveaxis(y, -1, 0) if turned else y, request)
    if counts := {len(values) for values in (y, groups) if values is not None} - {shape[0]}:
        raise InputError(
            f"the rows have the shape {shape}, but the target or the groups have "
            f"{max(counts):,} entries."
        )
    dimensions = arranged(all_rows()[:1]).ndim

    def pieces() -> Iterator[Rows]:
        step = rows_in_piece(shape[1:])
        for start in range(0, shape[0], step):
            part = slice(start, start + step)
            yield Rows(
                arranged(all_rows()[part]),
                None if y is None else np.array(y[part]),
                None if groups is None else groups[part],
            )

    layout: Layout = "images" if dimensions == 4 else "series" if len(shape) > 2 else "vectors"
    return Source(pieces(), layout)


def _companions(path: Path) -> dict[str, Stored]:
    """The targets and groups that stand beside a file such as X_test.npy, as y_test.npy does."""
    found = {}
    for other in sorted(path.parent.glob("*.npy")):
        role = _SPLIT.sub("", other.stem.lower())
        fits = role in TARGET_NAMES or GROUP_NAME.fullmatch(role)
        if fits and _split(other.stem) == _split(path.name):
            with blaming(other.name):
                found[other.stem] = npy_arrays(other)[""]
    return found


def _role(name: str) -> str:
    """What is left of a name without its struct and its split: "x" of data.X_train."""
    return _SPLIT.sub("", name.lower().rpartition(".")[2])


def _split(name: str) -> str | None:
    match = _SPLIT.search(name.lower())
    return match and match[1]


def _catalogue(arrays: dict[str, Stored]) -> str:
    largest = sorted(arrays, key=lambda name: -math.prod(arrays[name].shape))
    return listing([f"{shown(name)} {arrays[name].shape}" for name in largest]) or "no arrays"


def _named(arrays: dict[str, Stored], name: str, flag: str) -> Stored:
    if name not in arrays:
        raise InputError(
            f"--{flag} names no array with {shown(name)}. The file has {_catalogue(arrays)}."
        )
    return arrays[name]


def _as_trained(arrays: dict[str, Stored], request: Request, flag: str) -> str | None:
    """The array that the option named in training, or its twin: x_test for x_train."""
    before = request.trained.options.get(flag) if request.trained else None
    name = before[0] if isinstance(before, list) else before
    twins = [other for other in arrays if name and _role(other) == _role(name)]
    tests = [other for other in twins if _split(other) == "test"]
    return next(iter(tests or ([name] if name in arrays else twins[:1])), None)


def _rows_name(arrays: dict[str, Stored], request: Request) -> str:
    options = request.options
    if options.array:
        _named(arrays, options.array, "array")
        return options.array
    if name := _as_trained(arrays, request, "array"):
        request.notes.append(f"The rows are the array {shown(name)}; --array names another.")
        return name
    spoken_for = {*(options.target or []), options.group}
    free = [
        name
        for name, stored in arrays.items()
        if name not in spoken_for and (math.prod(stored.shape) > 1 or len(arrays) == 1)
        if _role(name) not in TARGET_NAMES and not GROUP_NAME.fullmatch(_role(name))
    ]
    matrices = [name for name in free if sum(size > 1 for size in arrays[name].shape) > 1]
    candidates = [name for name in free if _role(name) in _ROW_NAMES] or matrices or free
    split = "test" if request.trained else "train"
    if len(candidates) > 1 and len(own := [n for n in candidates if _split(n) == split]) == 1:
        later = "" if request.trained else ", and as a test file this one gives its test array"
        request.notes.append(f"The rows are {shown(own[0])}{later}; --array names another.")
        return own[0]
    if len(candidates) != 1:
        raise InputError(f"name the array of rows with --array. The file has {_catalogue(arrays)}.")
    return candidates[0]


def _beside(
    arrays: dict[str, Stored], rows: str, fits: Callable[[str], object], flag: str
) -> str | None:
    """The one array of the same split as the rows whose name fits a role."""
    names = [name for name in arrays if fits(_role(name)) and _split(name) == _split(rows)]
    if len(names) > 1:
        raise InputError(f"the {flag} may be {' or '.join(names)}. Name it with --{flag}.")
    return names[0] if names else None


def _target_column(X: Array, request: Request) -> int | None:
    target, trained = request.options.target or [], request.trained
    if trained and not target and X.ndim == 2:
        width = trained.shape[0] * (2 if request.options.iq else 1)
        target = trained.options.get("target", []) if X.shape[1] == width + 1 else []
    if len(target) != 1 or not re.fullmatch(r"#?-?\d{1,9}", target[0]):
        return None
    column = int(target[0].lstrip("#"))
    if X.ndim != 2 or X.shape[1] < 2 or not -X.shape[1] <= column < X.shape[1]:
        raise InputError(f"--target names column {column}, but the shape is {X.shape}.")
    return column


def _target(arrays: dict[str, Stored], rows: str, request: Request) -> Array | None:
    if not request.wants_target:
        return None
    names = request.options.target
    if not names:
        name = _as_trained(arrays, request, "target")
        if name is None or _split(name) != _split(rows):
            name = _beside(arrays, rows, TARGET_NAMES.__contains__, "target")
        if name is None:
            request.notes.append("No array is named as a target is, such as y or labels.")
            return None
        request.notes.append(f"The target is the array {shown(name)}.")
        names = [name]
    columns = [_vector(arrays, name, request, "target") for name in names]
    if len({column.shape for column in columns}) > 1:
        raise InputError("the arrays of the target differ in shape.")
    return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)


def _from_one_hot(y: Array, request: Request) -> Array:
    one_hot = (
        y.ndim == 2
        and y.dtype.kind in "biuf"
        and np.isin(y, (0, 1)).all()
        and (y.sum(1) == 1).all()
    )
    if one_hot and request.options.task != "regression":
        request.notes.append("The target is one-hot, so each row's class is the place of its 1.")
        return np.asarray(y.argmax(axis=1))
    return y


def _groups(arrays: dict[str, Stored], rows: str, request: Request) -> Array | None:
    name = request.options.group
    if name is None:
        name = _as_trained(arrays, request, "group") or _beside(
            arrays, rows, GROUP_NAME.fullmatch, "group"
        )
        if name:
            request.notes.append(f"Rows with one value in {shown(name)} depend on each other.")
    if name in (None, "none") or not (request.wants_target or may_cut(request)):
        return None
    groups = _vector(arrays, str(name), request, "group")
    if groups.ndim > 1:
        raise InputError(
            f"groups take one value a row, but {shown(name)} has the shape {groups.shape}."
        )
    return groups


def _vector(arrays: dict[str, Stored], name: str, request: Request, flag: str) -> Array:
    """An array of this file, or an .npy file. MATLAB's rows and columns both become 1-d."""
    if name not in arrays and name.lower().endswith(".npy"):
        with blaming(name):
            path = Path(name) if Path(name).exists() else request.path.parent / name
            values = np.array(npy_arrays(path)[""].load())
    else:
        values = _named(arrays, name, flag).load()
    if values.dtype.kind not in "biufcOUS" or not values.size:
        raise InputError(f"{shown(name)} holds neither numbers nor text.")
    if values.dtype.kind == "S":
        values = np.char.decode(values, errors="replace")
    is_vector = values.ndim == 0 or (values.ndim == 2 and 1 in values.shape)
    return values.reshape(-1) if is_vector else values
