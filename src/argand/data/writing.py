"""Predictions as CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from argand.atomic import atomic_file
from argand.data.dataset import Array

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write_predictions(
    destination: Path | TextIO,
    pieces: Iterable[Mapping[str, Array]],
    target_names: Sequence[str] = (),
) -> int:
    """Write pieces such as `{"prediction": y, **piece.ids}` under one header; count the rows.

    An array with several values a row becomes the columns prediction_0, prediction_1, ..., or
    takes its suffixes from `target_names`. A file appears whole or not at all.
    """
    if isinstance(destination, Path):
        with (
            atomic_file(destination) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as out,
        ):
            return write_predictions(out, pieces, target_names)
    writer = csv.writer(destination, lineterminator="\n")
    count = 0
    for k, piece in enumerate(pieces):
        columns = _columns(piece, target_names)
        if k == 0:
            writer.writerow(map(_as_text, columns))
        cells = [_cells(values) for values in columns.values()]
        writer.writerows(zip(*cells, strict=True))
        count += len(cells[0])
    return count


def _columns(piece: Mapping[str, Array], target_names: Sequence[str]) -> dict[str, Array]:
    columns = {}
    for name, values in piece.items():
        table = np.asarray(values).reshape(len(values), -1).T
        if len(table) == 1:
            columns[name] = table[0]
        else:
            suffixes = target_names if len(set(target_names)) == len(table) else range(len(table))
            columns |= {f"{name}_{s}": column for s, column in zip(suffixes, table, strict=True)}
    return columns


def _cells(values: Array) -> list[str]:
    if values.dtype.kind in "biufc":
        return [str(value) for value in values]  # NumPy's shortest spelling, in either precision
    return [_as_text(str(value)) for value in values]


def _as_text(text: str) -> str:
    """An apostrophe keeps =1+1 from being a formula. Terminal codes are spelled out."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return _CONTROL.sub(lambda code: f"\\x{ord(code[0]):02x}", text)
