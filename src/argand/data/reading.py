"""From a path to a `Dataset`, whole or in pieces."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from argand.data.axes import join_parts
from argand.data.cells import counted, name_key
from argand.data.checks import check_finite, conform, place_of
from argand.data.customs import repeating_id
from argand.data.dataset import Array, Dataset
from argand.data.formats import read_source
from argand.data.names import CLASS_NAMES
from argand.data.options import Keywords
from argand.data.request import make_request
from argand.data.schema import Schema
from argand.data.source import Request, Rows, Source, as_floats
from argand.data.stacking import join
from argand.data.streams import blaming
from argand.data.targets import Target, read_groups, read_target
from argand.data.windows import cut_rows, window_to_cut
from argand.errors import InputError


def read(
    path: str | os.PathLike[str],
    *,
    schema: dict[str, Any] | None = None,
    **options: Unpack[Keywords],
) -> Dataset:
    """Read a file or a folder of data. The keywords are those of `ReadOptions`.

    Messages spell a keyword as the command line does: `--no-header` is `header=False`.

    Give a training set's `schema` to read another file in the same way: its columns are matched
    by name, its target may be absent, and its labels come out as those of training did.

    Raises `InputError`, which names the file, the place and the cause.
    """
    with blaming(path):
        request = make_request(Path(path), schema, options, wants_target=True)
        source = read_source(request)
        rows = join(_checked(source, request))
        rows, source = _grouped_by_id(rows, source, request)
        target = _target(rows, source, request)
        task = target.task if target else None
        rows = replace(rows, y=target.y if target else None)
        if window := window_to_cut(rows, source, request):
            rows = cut_rows(rows, window, request.notes, classes=task == "classification")
            source = replace(source, layout="series", window=window)
        dataset = _dataset(replace(rows, groups=_groups(rows, request)), source, request)
        return replace(
            dataset, task=task, schema=schema or _schema(dataset, target, source, request)
        )


def read_pieces(
    path: str | os.PathLike[str],
    *,
    schema: dict[str, Any] | None = None,
    **options: Unpack[Keywords],
) -> Iterator[Dataset]:
    """Read the rows to predict, a few million values at a time, and pass over any target.

    Memory stays bounded, except for .npz, .mat, packed .npy, and a long signal in a table or an
    array, which are loaded whole.
    """
    with blaming(path):
        request = make_request(Path(path), schema, options, wants_target=False)
        source = read_source(request)
        pieces = (replace(rows, y=None) for rows in _checked(source, request))
        for rows in pieces:
            if window := window_to_cut(rows, source, request):
                rows = cut_rows(join(itertools.chain([rows], pieces)), window, request.notes)
            yield _dataset(replace(rows, groups=None), source, request)


def _checked(source: Source, request: Request) -> Iterator[Rows]:
    """Sound pieces that agree in shape. Series of one channel lose that axis."""
    count, channels = 0, None
    for rows in source.pieces:
        if rows.X.ndim == 3 and rows.X.shape[1] == 1:
            rows = replace(rows, X=rows.X[:, 0])
        if request.options.iq and rows.X.dtype.kind != "c":
            rows = replace(rows, X=join_parts(as_floats(rows.X)))
        if channels not in (None, rows.X.shape[1:-1]):
            raise InputError(
                f"{place_of(rows, 0, count)} differs from earlier rows in its channels."
            )
        check_finite(rows, source, count)
        count, channels = count + len(rows.X), rows.X.shape[1:-1]
        yield rows
    if not count:
        raise InputError("there are no rows of data.")


def _target(rows: Rows, source: Source, request: Request) -> Target | None:
    if rows.y is None or not request.wants_target:
        return None
    roles = source.roles
    target = read_target(
        rows.y,
        request.options.task or source.task,
        request,
        partial(place_of, rows),
        decimal=source.decimal,
        named_as_classes=any(name_key(name) in CLASS_NAMES for name in source.target_names),
        paired=bool(roles and roles.with_parts(roles.target) != roles.target),
    )
    if target and not request.trained:
        classes = target.task == "classification"
        meaning = counted(len(target.classes), "class") if classes else "a quantity"
        other = "--task regression" if classes else "--task classification"
        is_open = request.options.task is None and target.labels != "text" and target.y.ndim == 1
        request.notes.append(
            f"The target means {meaning}" + (f"; {other} says otherwise." if is_open else ".")
        )
    return target


def _grouped_by_id(rows: Rows, source: Source, request: Request) -> tuple[Rows, Source]:
    """Only the whole table shows whether an id repeats, so this choice is made last."""
    roles = source.roles
    if not roles or not roles.names or rows.groups is not None or request.options.group:
        return rows, source
    column = repeating_id(roles.names, rows.ids, request.notes)
    if column is None:
        return rows, source
    groups = rows.ids[roles.names[column]]
    return replace(rows, groups=groups), replace(source, roles=replace(roles, group=column))


def _groups(rows: Rows, request: Request) -> Array | None:
    if request.options.group == "none":
        return None
    if rows.groups is not None:
        return read_groups(rows.groups, partial(place_of, rows))
    if request.options.group and request.wants_target:
        raise InputError("this format has nothing that --group could name.")
    if request.trained and request.trained.grouped and rows.y is not None:
        raise InputError(
            "the training rows came in groups, but these have none. Name them with "
            "--group, or give --group none if these rows are independent."
        )
    return None


def _dataset(rows: Rows, source: Source, request: Request) -> Dataset:
    X = rows.X[:, 0] if rows.X.ndim == 3 and rows.X.shape[1] == 1 else rows.X
    roles = None if source.window else source.roles
    return Dataset(
        conform(X, request.trained) if request.trained else X,
        rows.y,
        rows.groups,
        rows.ids,
        layout=request.trained.layout if request.trained else source.layout,
        feature_names=roles.names_of(roles.features) if roles and roles.names else None,
        target_names=source.target_names if rows.y is not None else (),
        notes=tuple(dict.fromkeys(request.notes)),
    )


def _schema(
    dataset: Dataset, target: Target | None, source: Source, request: Request
) -> dict[str, Any]:
    X = dataset.X
    return Schema(
        format=str(request.options.format),
        options=request.spoken | ({"window": source.window} if source.window else {}),
        layout=dataset.layout,
        shape=list(X.shape[1:]),
        complex=X.dtype.kind == "c",
        unequal=bool(request.options.ragged or np.isnan(X[..., -1]).any()),
        grouped=dataset.groups is not None,
        task=target.task if target else None,
        labels=target.labels if target else None,
        classes=target.classes if target else [],
        target_names=list(dataset.target_names),
        roles=source.roles,
    ).to_dict()
