"""The .ts format of aeon and sktime."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from argand.data.cells import number, shown
from argand.data.dataset import Array
from argand.data.lines import Dialect, Line, line_blocks
from argand.data.options import Task
from argand.data.source import Request, Rows, Source, pad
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
    length = tags.get("@serieslength", [""])[:1] if "@equallength" in stated else []

    def rows(block: list[Line]) -> Rows:
        series, labels = [], []
        for place, text in block:
            channels = (_STAMPED.sub(r"\1", text) if "@timestamps" in stated else text).split(":")
            if task:
                if len(channels) < 2:
                    raise InputError(f"line {place} has no label after a colon.")
                labels.append(channels.pop().strip())
            series.append(parse_channels(place, channels))
            if length and length[0].isdecimal() and str(series[-1].shape[1]) != length[0]:
                raise InputError(
                    f"line {place} has {series[-1].shape[1]} values in a channel, "
                    f"but @seriesLength says {shown(length[0])}."
                )
        return series_rows(block, series, labels)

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


def parse_channels(place: int, channels: Sequence[str]) -> Array:
    """One row as (channels, length), from the comma-separated values of each channel."""
    if all(channel.strip() for channel in channels):
        try:
            return np.loadtxt(channels, delimiter=",", comments=None, ndmin=2)
        except ValueError:
            pass  # gaps, complex values, channels of unequal length, or a fault to name
    parsed = []
    for channel in channels:
        cells = Dialect(",").split((place, channel))
        values = [number(cell) for cell in cells]
        if None in values:
            raise InputError(f"line {place}: {shown(cells[values.index(None)])} is not a number.")
        parsed.append(np.array(values))
    return pad(parsed)


def series_rows(block: list[Line], series: list[Array], labels: list[str]) -> Rows:
    for (place, _), one in zip(block, series, strict=True):
        if len(one) != len(series[0]):
            raise InputError(
                f"line {place} has {len(one)} channel(s), but earlier rows have {len(series[0])}."
            )
    y = np.array(labels, dtype=object) if labels else None
    return Rows(pad(series), y, lines=np.array([place for place, _ in block]))
