"""The .ts format of aeon and sktime."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from argand.data.cells import counted, number, shown
from argand.data.dataset import Array
from argand.data.lines import Dialect, Line, line_blocks
from argand.data.options import Task
from argand.data.source import Request, Rows, Source
from argand.data.stacking import pad
from argand.errors import InputError

_STAMPED = re.compile(r"\([^(),]*,([^(),]*)\)")  # (time,value)
_MOST_DECLARATIONS = 1_100_000


def read_ts(request: Request) -> Source:
    lines, blocks = declarations(request)
    tags = {words[0]: words[1:] for _, text in lines if (words := text.lower().split())}
    stated = {tag for tag, values in tags.items() if values[:1] == ["true"]}
    task: Task | None = None
    if "@classlabel" in stated:
        task = "classification"
    elif "@targetlabel" in stated:
        task = "regression"
    if "@timestamps" in stated:
        request.notes.append("The time stamps are left out: values count as evenly spaced.")
    length = "".join(tags.get("@serieslength", []))[:18] if "@equallength" in stated else ""

    def rows(block: list[Line]) -> Rows:
        series, labels = [], []
        for place, text in block:
            channels = (_STAMPED.sub(r"\1", text) if "@timestamps" in stated else text).split(":")
            if task:
                if len(channels) < 2:
                    raise InputError(f"line {place} has no label after a colon.")
                labels.append(channels.pop().strip())
            series.append(channels)
        return series_rows(block, series, labels, int(length) if length.isdecimal() else None)

    return Source(map(rows, blocks), "series", task)


def declarations(request: Request) -> tuple[list[Line], Iterator[list[Line]]]:
    """Split a .ts or ARFF file at @data: the lines above it, and the blocks below."""
    kept = (
        [(place, text.strip()) for place, text in block if text.lstrip()[:1] not in ("#", "%", "")]
        for block in line_blocks(request.path, request.options.encoding)
    )
    above: list[Line] = []
    for block in kept:
        for k, (place, text) in enumerate(block):
            if text.lower() == "@data":
                return above, filter(None, itertools.chain([block[k + 1 :]], kept))
            if not text.startswith("@") or len(above) > _MOST_DECLARATIONS:
                raise InputError(f"line {place}: {shown(text)} stands above the line @data.")
            above.append((place, text))
    raise InputError("the line @data is missing.")


def series_rows(
    block: list[Line], series: list[list[str]], labels: list[str], length: int | None = None
) -> Rows:
    """Rows from the text of their channels, each of which is values between commas."""
    places = [place for place, _ in block]
    for place, channels in zip(places, series, strict=True):
        if len(channels) != len(series[0]):
            raise InputError(
                f"line {place} has {counted(len(channels), 'channel')}, "
                f"but others have {len(series[0])}."
            )
    bulk = _tidy([channel for channels in series for channel in channels])
    if bulk is not None and length in (None, bulk.shape[1]):
        X = bulk.reshape(len(series), len(series[0]), -1)
    else:
        X = pad([_row(*line, length) for line in zip(places, series, strict=True)])
    return Rows(X, np.array(labels, dtype=object) if labels else None, lines=np.array(places))


def _tidy(channels: list[str]) -> Array | None:
    """None where there are gaps, complex values, unequal lengths, or a fault to name."""
    if not all(map(str.strip, channels)):
        return None
    try:
        return np.loadtxt(channels, delimiter=",", comments=None, ndmin=2)
    except ValueError:
        return None


def _row(place: int, channels: list[str], length: int | None) -> Array:
    row = _tidy(channels)
    if row is None:
        row = pad([_channel(place, channel) for channel in channels])
    if length not in (None, row.shape[1]):
        raise InputError(f"line {place} has {row.shape[1]} values, but @seriesLength is {length}.")
    return row


def _channel(place: int, text: str) -> Array:
    cells = Dialect(",").split((place, text))
    values = [number(cell) for cell in cells]
    if None in values:
        raise InputError(f"line {place}: {shown(cells[values.index(None)])} is not a number.")
    return np.array(values)
