"""Weka's ARFF: flat tables, and the UEA archive's series of many channels."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from argand.data.cells import shown
from argand.data.delimited import read_table
from argand.data.head import Head
from argand.data.lines import Block, Dialect, Line
from argand.data.options import Task
from argand.data.sample import Sample
from argand.data.source import Request, Rows, Source
from argand.data.ts import declarations, series_rows
from argand.errors import InputError

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]++)\s*(.+)""", re.IGNORECASE)
_RELATION = re.compile(r"""(['"])(.*?)\1(?:\s*,(.*))?""")
_UNKNOWN = re.compile(r"(?<![^,])\s*+\?\s*+(?![^,])")


def read_arff(request: Request) -> Source:
    lines, blocks = declarations(request)
    attributes = _attributes(lines)
    first = next(blocks, None)
    if first is None or not attributes:
        raise InputError("the file needs attributes above @data, and rows below it.")
    if first[0][1].startswith("{"):
        raise InputError(f"line {first[0][0]}: sparse ARFF is not read. Save it as dense rows.")
    blocks = itertools.chain([first], blocks)
    if attributes[0][1] == "relational":
        if request.options.features or request.options.drop:
            raise InputError("--features and --drop do not apply to a relational attribute.")
        return _channels(blocks, attributes)

    quote = "'" if any("'" in text for _, text in first) else '"'
    dialect = Dialect("," if "," in first[0][1] or len(attributes) == 1 else None, quote=quote)
    sample = Sample.of(Block.of(first), dialect, len(attributes))
    if not sample.rows:
        raise InputError(
            f"line {first[0][0]} has {len(dialect.split(first[0]))} values, "
            f"but there are {len(attributes)} attributes."
        )
    if request.options.target is None and not request.trained and len(attributes) > 1:
        request = replace(request, options=replace(request.options, target=["#-1"]))
        request.notes.append(f"The target is the last attribute, {shown(attributes[-1][0])}.")
    head = Head(dialect, replace(sample, names=[name for name, _ in attributes]), start=0)
    # "?" is ARFF's word for a missing value, also among labels.
    blanked = ([(n, _UNKNOWN.sub("", t) if "?" in t else t) for n, t in block] for block in blocks)
    source = read_table(map(Block.of, blanked), head, request, ucr=False)
    assert source.roles is not None
    target = source.roles.target
    return replace(source, task=_task(attributes[target[0]][1]) if len(target) == 1 else None)


def _attributes(lines: list[Line]) -> list[tuple[str, str]]:
    """The name and type of each attribute, but for those inside a relational one."""
    attributes: list[tuple[str, str]] = []
    inside = False
    for place, text in lines:
        if text.lower().startswith("@end"):
            inside = False
        elif text.lower().startswith("@attribute") and not inside:
            if not (match := _ATTRIBUTE.fullmatch(text)):
                raise InputError(f"line {place}: an attribute needs a name and a type.")
            attributes.append((match[1].strip("'\""), match[2].lower()))
            inside = attributes[-1][1] == "relational"
    return attributes


def _task(kind: str) -> Task:
    return "regression" if kind.startswith(("numeric", "real", "integer")) else "classification"


def _channels(blocks: Iterator[list[Line]], attributes: list[tuple[str, str]]) -> Source:
    """Each row is a quoted relation, with \\n between its channels, and then the target."""
    if len(attributes) > 2:
        raise InputError("a relational attribute may be followed by the target only.")
    labelled = len(attributes) == 2

    def rows(block: list[Line]) -> Rows:
        series, labels = [], []
        for place, text in block:
            match = _RELATION.fullmatch(text)
            if not match or labelled != (match[3] is not None):
                raise InputError(f"line {place} does not hold the attributes that are declared.")
            series.append(match[2].split("\\n"))
            if labelled:
                labels.append(_UNKNOWN.sub("", match[3]).strip().strip("'\""))
        return series_rows(block, series, labels)

    task = _task(attributes[1][1]) if labelled else None
    return Source(map(rows, blocks), "series", task, tuple(name for name, _ in attributes[1:]))
