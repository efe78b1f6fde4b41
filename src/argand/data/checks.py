"""Checks on rows of any format: that their values are sound, and that they fit a model."""

import numpy as np

from argand.data.cells import shown
from argand.data.dataset import Array
from argand.data.schema import Schema
from argand.data.source import Rows, Source
from argand.data.stacking import pad
from argand.errors import InputError


def place_of(rows: Rows, row: int, before: int = 0) -> str:
    """Where a row stands in its file, which has `before` rows ahead of these."""
    if rows.lines is not None:
        return f"line {rows.lines[row]}"
    if "sample_start" in rows.ids:
        return f"the window at sample {rows.ids['sample_start'][row]:,}"
    return f"row {before + row} (counting from 0)"


def check_finite(rows: Rows, source: Source, before: int) -> None:
    """Refuse infinity anywhere, NaN in a table, and a series that is all gaps."""
    if rows.X.dtype == np.uint8 or np.isfinite(rows.X).all():
        return
    values = rows.X.reshape(len(rows.X), -1)
    gaps = np.isnan(values)
    faults = np.isinf(values) | (gaps if source.layout in ("table", "images") else False)
    if faults.any():
        row, k = divmod(int(faults.argmax()), values.shape[1])
        column = f"value {k} (counting from 0)"
        if source.roles and k < len(source.roles.features):
            names, place = source.roles.names, source.roles.features[k]
            column = (
                f"column {shown(names[place])}" if names else f"column {place} (counting from 0)"
            )
        cause = "the value is infinite."
        if gaps[row, k]:
            cause = "the value is missing (NaN), and only series may have gaps."
            if source.roles:
                cause += " Fill it in, remove its row, or name its column in --drop."
        raise InputError(f"{place_of(rows, row, before)}, {column}: {cause}")
    if (empty := gaps.all(axis=1)).any():
        raise InputError(
            f"{place_of(rows, int(empty.argmax()), before)}: all values are missing (NaN)."
        )


def conform(X: Array, trained: Schema) -> Array:
    """Rows in the shape and kind that the model was trained on."""
    if X.dtype.kind == "c" and not trained.complex:
        raise InputError("the values are complex, but the model was trained on real ones.")
    if X.ndim == len(trained.shape) == 2 and trained.shape[0] == 1:
        X = X[:, None]
    shape, expected = X.shape[1:], tuple(trained.shape)
    if shape != expected and not (trained.unequal and shape[:-1] == expected[:-1]):
        lacks_parts = trained.complex and X.dtype.kind != "c"
        advice = " If its values are I and Q, give --iq." if lacks_parts else ""
        found, wanted = (" × ".join(map(str, sizes)) for sizes in (shape, expected))
        raise InputError(f"a row has {found} values, but the model takes {wanted}.{advice}")
    if trained.complex and X.dtype.kind != "c":
        X = X.astype(np.result_type(X, np.complex64))
    return pad(list(X), expected[-1]) if shape[-1] < expected[-1] else X
