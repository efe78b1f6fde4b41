"""Text as blocks of numbered lines, and a line as cells."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from argand.data.dataset import Array
from argand.data.limits import MAX_COLUMNS, MAX_LINE
from argand.data.streams import open_bytes
from argand.errors import InputError

Line = tuple[int, str]  # its number, from 1, and its text

_BLOCK = 1 << 22  # characters
_MAX_LINES_IN_CELL = 1000
_BLANK = ' \t,;|"\x0b\x0c\x1a\x1c\x1d\x1e\x1f'
_BLANK_IN_ANY_SCRIPT = (
    _BLANK + "\ufeff" + "".join(filter(str.isspace, map(chr, range(128, 0x3001))))
)
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_OPENING_QUOTE = re.compile(r'(?:^|[\s,;|])"')
_SPACED_SIGN = re.compile(r" ([+-]) (?=[\d.,]++(?:[eE][+-]?\d++)?[ij])")


@dataclass(frozen=True)
class Block:
    """Lines, with the texts in one list: an object for each would be slow in a narrow table."""

    numbers: Array
    texts: list[str]

    @classmethod
    def of(cls, lines: list[Line]) -> "Block":
        return cls(np.array([place for place, _ in lines], int), [text for _, text in lines])

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, k: int) -> Line:
        return int(self.numbers[k]), self.texts[k]

    def __iter__(self) -> Iterator[Line]:
        return zip(map(int, self.numbers), self.texts, strict=True)

    def after(self, count: int) -> "Block":
        return Block(self.numbers[count:], self.texts[count:])


def line_blocks(path: Path, encoding: str | None) -> Iterator[Block]:
    """The lines that hold anything, a few megabytes at a time."""
    with open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding or "utf-8-sig", errors="surrogateescape")
        except LookupError:
            raise InputError(f"--encoding does not know {encoding!r}.") from None
        first = 1
        while block := _next_block(text, first):
            texts = block.removesuffix("\n").split("\n")
            lines = Block(np.arange(first, first + len(texts)), texts)
            first += len(texts)
            blank = _BLANK if block.isascii() else _BLANK_IN_ANY_SCRIPT
            if not all(map(str.lstrip, texts, itertools.repeat(blank))):
                filled = [bool(text.lstrip(blank)) for text in texts]
                lines = Block(lines.numbers[filled], list(itertools.compress(texts, filled)))
            if lines:
                yield lines


def _next_block(text: io.TextIOBase, first: int) -> str:
    advice = (
        "Give its encoding with --encoding, such as utf-16 or cp1252, or its format with --format."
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


def record_blocks(blocks: Iterator[Block]) -> Iterator[Block]:
    """Join the lines that one quoted cell spans."""
    held: list[Line] = []
    for block in blocks:
        if not held and '"' not in "".join(block.texts):
            yield block
            continue
        records = []
        for line in block:
            odd = line[1].count('"') % 2
            if held or (odd and _OPENING_QUOTE.search(line[1])):
                held.append(line)
            else:
                records.append(line)
            if odd and len(held) > 1:
                records.append((held[0][0], "\n".join(text for _, text in held)))
                held = []
            if len(held) > _MAX_LINES_IN_CELL:
                raise _never_closed(held)
        if records:
            yield Block.of(records)
    if held:
        raise _never_closed(held)


def _never_closed(lines: list[Line]) -> InputError:
    return InputError(f"line {lines[0][0]}: a quotation mark is never closed.")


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
