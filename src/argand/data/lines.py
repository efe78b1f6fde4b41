"""Text as blocks of numbered lines, and a line as cells."""

import csv
import io
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from argand.data.limits import MAX_COLUMNS, MAX_LINE
from argand.data.options import option
from argand.data.streams import open_bytes
from argand.errors import InputError

Line = tuple[int, str]  # its number, from 1, and its text

_BLOCK = 1 << 22  # characters
_MAX_LINES_IN_CELL = 1000
_BLANK = ' \t,;|"\xa0\ufeff\x0c\x1a'
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_OPENING_QUOTE = re.compile(r'(?:^|[\s,;|])"')
_SPACED_SIGN = re.compile(r" ([+-]) (?=[\d.,]++(?:[eE][+-]?\d++)?[ij])")


def line_blocks(path: Path, encoding: str | None) -> Generator[list[Line], None, None]:
    """The lines that hold anything, a few megabytes at a time."""
    with open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding or "utf-8-sig", errors="surrogateescape")
        except LookupError:
            raise InputError(f"{option('encoding')} does not know {encoding!r}.") from None
        first = 1
        while block := _next_block(text, first):
            lines = block.removesuffix("\n").split("\n")
            if filled := [line for line in enumerate(lines, first) if line[1].strip(_BLANK)]:
                yield filled
            first += len(lines)


def _next_block(text: io.TextIOBase, first: int) -> str:
    advice = (
        f"Give its encoding with {option('encoding')}, such as utf-16 or cp1252, "
        f"or its format with {option('format')}."
    )
    try:
        block = text.read(_BLOCK)
        rest = text.readline(MAX_LINE)
    except UnicodeError as error:
        raise InputError(f"the file is not {text.encoding} text ({error}). {advice}") from None
    block += rest
    if ("\0" in block or not block.isascii()) and (stray := _NOT_TEXT.search(block)):
        line = first + block.count("\n", 0, stray.start())
        raise InputError(f"line {line} is not {text.encoding.removesuffix('-sig')} text. {advice}")
    if len(rest) == MAX_LINE:
        line = first + block.count("\n")
        raise InputError(f"line {line} is past the limit of {MAX_LINE:,} characters.")
    return block


def record_blocks(blocks: Iterator[list[Line]]) -> Iterator[list[Line]]:
    """Join the lines that one quoted cell spans."""
    held: list[Line] = []
    for block in blocks:
        records = []
        for line in block:
            odd = '"' in line[1] and line[1].count('"') % 2
            if not held and not (odd and _OPENING_QUOTE.search(line[1])):
                records.append(line)
                continue
            held.append(line)
            if odd and len(held) > 1:
                records.append((held[0][0], "\n".join(text for _, text in held)))
                held = []
            if len(held) > _MAX_LINES_IN_CELL:
                break
        if len(held) > _MAX_LINES_IN_CELL:
            break
        if records:
            yield records
    if held:
        raise InputError(f"line {held[0][0]}: a quotation mark is never closed.")


@dataclass(frozen=True)
class Dialect:
    """How a table is written."""

    separator: str | None  # None is any run of spaces
    decimal: str | None = "."
    quote: str = '"'

    def split(self, line: Line) -> list[str]:
        """The cells of a line."""
        place, text = line
        if self.separator is None:
            text = _SPACED_SIGN.sub(r"\1", text) if "i" in text or "j" in text else text
        if self.quote not in text:
            cells = text.split(self.separator, MAX_COLUMNS)
        else:
            try:
                [cells] = csv.reader(
                    [text if self.separator else text.replace("\t", " ").strip()],
                    delimiter=self.separator or " ",
                    quotechar=self.quote,
                    skipinitialspace=True,
                )
            except csv.Error as error:
                raise InputError(f"line {place}: {error}.") from None
        if len(cells) > MAX_COLUMNS:
            raise InputError(f"line {place} is past the limit of {MAX_COLUMNS:,} columns.")
        return cells
