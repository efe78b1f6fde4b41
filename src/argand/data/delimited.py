"""Delimited text: CSV tables, and the UCR archive's formats."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from argand.data.cells import is_word, number, shown
from argand.data.dataset import Array
from argand.data.head import Head, find_head
from argand.data.lines import Line, line_blocks, record_blocks
from argand.data.matching import match_roles
from argand.data.options import option
from argand.data.roles import Roles, choose_roles, layout_of
from argand.data.source import Request, Rows, Source, pad
from argand.data.streams import plain_name
from argand.errors import InputError

_SWAP_MARKS = str.maketrans(",.", ".,")
_TOTAL = re.compile(r'"?(grand )?(total|totals|sum)\b', re.IGNORECASE)


def read_delimited(request: Request) -> Source:
    blocks = record_blocks(line_blocks(request.path, request.options.encoding))
    first = next(blocks, None)
    if first is None:
        raise InputError("the file is empty.")
    head = find_head(first, request.options, request.notes)
    ucr = bool(re.search("_(train|test)$", plain_name(request.path).stem)) and not head.header
    return read_table(itertools.chain([first[head.start :]], blocks), head, request, ucr=ucr)


def read_table(blocks: Iterator[list[Line]], head: Head, request: Request, *, ucr: bool) -> Source:
    """The rows of a table whose head is known."""
    options, notes = request.options, request.notes
    if request.trained:
        roles = match_roles(head.sample, request.trained, options, notes, ucr=ucr)
    else:
        roles = choose_roles(head.sample, options, notes, ucr=ucr)
    parser = _Parser(head, roles, bool(options.ragged))
    pieces = (parser.rows(block) for block in _data_lines(blocks, head, notes))
    return Source(
        pieces,
        "series" if options.ragged else layout_of(roles, ucr=ucr),
        target_names=tuple(roles.names[i] for i in roles.target) if roles.names else (),
        decimal=head.dialect.decimal,
        roles=roles,
    )


def _data_lines(blocks: Iterator[list[Line]], head: Head, notes: list[str]) -> Iterator[list[Line]]:
    """Leave out comments, rules, the header where files were joined, and a last row of totals."""

    def is_data(line: Line) -> bool:
        text = line[1]
        if text[0] == "#":  # or else a label such as #1, or a cell such as #N/A
            cells = head.dialect.split(line)
            return len(cells) == head.sample.width and not text.startswith("# ")
        is_rule = text.startswith(("---", "===")) and not text.strip("-=+,;| \t")
        return not is_rule and (text != header)

    header = head.header if any(map(is_word, head.sample.names or [])) else None
    for block, following in itertools.pairwise(itertools.chain(blocks, [None])):
        assert block is not None
        lines = list(filter(is_data, block))
        totals = [] if following else [line for line in lines if _TOTAL.match(line[1])]
        if len(lines) > 2 and totals == lines[-1:]:
            notes.append(f"Left out line {lines.pop()[0]}, a row of totals.")
        if lines:
            yield lines


@dataclass(frozen=True)
class _Parser:
    head: Head
    roles: Roles
    ragged: bool

    @cached_property
    def numeric(self) -> list[int]:
        return sorted(set(self.roles.with_parts(self.roles.features)))

    @cached_property
    def textual(self) -> list[int]:
        return sorted(set(range(self.roles.width)) - set(self.numeric))

    def rows(self, lines: list[Line]) -> Rows:
        values, text = self._in_bulk(lines) or self._cell_by_cell(lines)
        roles = self.roles
        names = self.head.sample.names or [""] * roles.width
        return Rows(
            self._features(values),
            np.stack([text[i] for i in roles.with_parts(roles.target)], 1)
            if roles.target
            else None,
            None if roles.group is None else text[roles.group],
            {names[i] or "index": text[i] for i in roles.ids},
            np.array([place for place, _ in lines]),
        )

    def _features(self, values: Array) -> Array:
        """The features in the model's order, with their two parts joined."""
        features, partners = self.roles.features, dict(map(tuple, self.roles.imaginary))
        paired = [k for k, column in enumerate(features) if column in partners]
        if not paired and features == self.numeric:
            return values
        if self.ragged:
            raise InputError(
                f"{option('ragged', True)} takes neither I and Q columns nor a new order."
            )
        X = values.take(np.searchsorted(self.numeric, features), axis=1)
        if paired:
            if values.dtype.kind == "c":
                raise InputError(f"the values are complex already. Give {option('iq', False)}.")
            X = X.astype(complex)
            parts = np.searchsorted(self.numeric, [partners[features[k]] for k in paired])
            X.imag[:, paired] = values[:, parts]
        return X

    @cached_property
    def _runs(self) -> list[tuple[bool, list[int]]]:
        """Neighbouring columns that are all numeric, or all not."""
        runs = itertools.groupby(range(self.roles.width), set(self.numeric).__contains__)
        return [(numeric, list(columns)) for numeric, columns in runs]

    def _in_bulk(self, lines: list[Line]) -> tuple[Array, dict[int, Array]] | None:
        """Parse with NumPy, which is quick but takes only tidy text; None if this is not."""
        dialect = self.head.dialect
        swap = dialect.decimal == ","
        if self.ragged or (swap and dialect.separator == ","):
            return None
        texts = [text.translate(_SWAP_MARKS) if swap else text for _, text in lines]
        for kind in (float, complex):
            fields = [
                (str(k), kind if numeric else object, (len(columns),))
                for k, (numeric, columns) in enumerate(self._runs)
            ]
            try:
                table = np.loadtxt(
                    texts, fields, None, dialect.separator, ndmin=1, quotechar=dialect.quote
                )
            except (ValueError, TypeError):
                # In complex mode NumPy would also take "(5)", which accountants mean as -5.
                if not any("j" in text for text in texts[:20]):
                    return None
            else:
                break
        else:
            return None
        parts, text = [], {}
        for k, (numeric, columns) in enumerate(self._runs):
            if numeric:
                parts.append(table[str(k)])
                continue
            for column, cells in zip(columns, table[str(k)].T, strict=True):
                if dialect.quote in "".join(cells):
                    return None  # NumPy leaves the quotes on a cell that begins with a space
                text[column] = _cells([c.translate(_SWAP_MARKS) for c in cells] if swap else cells)
        if len(table) != len(lines):
            return None
        return np.concatenate(parts, axis=1), text

    def _cell_by_cell(self, lines: list[Line]) -> tuple[Array, dict[int, Array]]:
        width, decimal = self.roles.width, self.head.dialect.decimal
        first, after = self.numeric[0], width - 1 - self.numeric[-1]
        series, others = [], []
        for line in lines:
            cells = self._split(line)
            columns = range(first, len(cells) - after) if self.ragged else self.numeric
            values = [number(cells[i], decimal) for i in columns]
            if None in values:
                column = columns[values.index(None)]
                raise self._not_a_number(line, min(column, width - 1), cells[column])
            series.append(np.array(values))
            others.append(
                [cells[i if i < first or not self.ragged else i - width] for i in self.textual]
            )
        text = {i: _cells([row[k] for row in others]) for k, i in enumerate(self.textual)}
        return pad(series), text

    def _split(self, line: Line) -> list[str]:
        cells, width = self.head.dialect.split(line), self.roles.width
        if self.ragged:
            if len(self.numeric) != self.numeric[-1] - self.numeric[0] + 1:
                raise InputError(
                    f"with {option('ragged', True)}, features must stand side by side."
                )
            if len(cells) <= len(self.textual):
                raise InputError(f"line {line[0]} has no values.")
            return cells
        while len(cells) > width and not cells[-1].strip():
            cells.pop()
        if len(cells) == width - 1 and self.head.sample.is_empty(-1):
            cells.append("")
        if len(cells) != width:
            raise InputError(
                f"line {line[0]} has {len(cells)} values, but other rows have {width}. "
                f"If the rows are series of unequal length, give {option('ragged', True)}."
            )
        return cells

    def _not_a_number(self, line: Line, column: int, cell: str) -> InputError:
        advice = ""
        if not is_word(cell):
            advice = f" Give the file's decimal mark with {option('decimal')}."
        elif line[0] == 1:
            advice = f" If this line is a header, give {option('header', True)}."
        place = f"line {line[0]}, {self.head.sample.title(column)}"
        return InputError(f"{place}: {shown(cell.strip())} is not a number.{advice}")


def _cells(cells: list[str] | Array) -> Array:
    return np.array([cell.strip() for cell in cells], dtype=object)
