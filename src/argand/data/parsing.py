"""Turns the lines of a table into arrays: in bulk where they are tidy, and else cell by cell."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from argand.data.cells import counted, is_word, number, shown
from argand.data.dataset import Array
from argand.data.head import Head
from argand.data.lines import Block, Line
from argand.data.roles import Roles
from argand.data.source import Rows
from argand.data.stacking import pad
from argand.errors import InputError

Parsed = tuple[Array, dict[int, Array]]  # the numeric columns, and the others by position

_IMAGINARY_UNIT = re.compile(r"\d([ij])\b")


@dataclass(frozen=True)
class RowParser:
    head: Head
    roles: Roles
    ragged: bool
    quantity: bool  # the target is among the numeric columns

    @cached_property
    def _numeric(self) -> list[int]:
        columns = self.roles.features + (self.roles.target if self.quantity else [])
        return sorted(set(self.roles.with_parts(columns)))

    @cached_property
    def _textual(self) -> list[int]:
        return sorted(set(range(self.roles.width)) - set(self._numeric))

    def rows(self, lines: Block) -> Rows | None:
        """None if the lines hold no data."""
        parsed = self._in_bulk(lines)
        if parsed is None:
            data = Block.of(list(filter(self._is_data, lines)))
            if not data:
                return None
            parsed = (self._in_bulk(data) if len(data) < len(lines) else None) or self._by_cell(
                data
            )
            lines = data
        values, text = parsed
        self._check_blank(text, lines)
        roles, target = self.roles, self.roles.with_parts(self.roles.target)
        y = None
        if target:
            y = (
                self._take(values, target)
                if self.quantity
                else np.stack([text[i] for i in target], 1)
            )
        names = self.head.sample.names or [""] * roles.width
        return Rows(
            self._features(values),
            y,
            None if roles.group is None else text[roles.group],
            {names[i] or "index": text[i] for i in roles.ids},
            lines.numbers,
        )

    def _is_data(self, line: Line) -> bool:
        """Whether a line is no comment, no rule, and no header again where files were joined."""
        text = line[1]
        if text[0] == "#":  # or else a label such as #1, or a cell such as #N/A
            return (
                not text.startswith("# ") and len(self.head.dialect.split(line)) == self.roles.width
            )
        if text.startswith(("---", "===")):
            return bool(text.strip("-=+,;| \t"))
        return text != self.head.header or not self.head.sample.has_names

    def _check_blank(self, text: dict[int, Array], lines: Block) -> None:
        """A column that was passed over as empty must not turn out to hold values."""
        for column in set(filter(self.head.sample.is_blank, text)) - {*self.roles.target}:
            if (filled := text[column] != "").any():
                raise InputError(
                    f"line {lines.numbers[filled.argmax()]} has a value in "
                    f"{self.head.sample.title(column)}, which other rows leave empty. If the rows "
                    f"are series of unequal length, give --ragged."
                )

    def _take(self, values: Array, columns: list[int]) -> Array:
        return values.take(np.searchsorted(self._numeric, columns), axis=1)

    def _features(self, values: Array) -> Array:
        """The features in the model's order, with their two parts joined."""
        features = self.roles.features
        if features == self._numeric:
            return values
        if self.ragged:
            raise InputError("--ragged takes neither I and Q nor a new order.")
        X = self._take(values, features)
        if parts := self.roles.with_parts(features)[len(features) :]:
            if values.dtype.kind == "c":
                raise InputError("the values are complex already. Give --no-iq.")
            X = X.astype(complex)
            paired = np.isin(features, [real for real, _ in self.roles.imaginary])
            X.imag[:, paired] = self._take(values, parts)
        return X

    @cached_property
    def _runs(self) -> list[tuple[bool, list[int]]]:
        """Neighbouring columns that are all numeric, or all not."""
        runs = itertools.groupby(range(self.roles.width), set(self._numeric).__contains__)
        return [(numeric, list(columns)) for numeric, columns in runs]

    def _in_bulk(self, lines: Block) -> Parsed | None:
        """Parse with NumPy, which is quick and exact; None if the text is not tidy enough."""
        dialect = self.head.dialect
        if self.ragged or dialect.decimal == dialect.separator == ",":
            return None
        marks = ",." if dialect.decimal == "," else ""
        parsed = self._load(lines.texts, float, marks)
        if parsed is None and (unit := _IMAGINARY_UNIT.search(lines.texts[0])):
            parsed = self._load(lines.texts, complex, marks + ("ij" if unit[1] == "i" else ""))
            # A label such as 4j must not make real values complex.
            return parsed if parsed and parsed[0].imag.any() else None
        return parsed

    def _load(self, texts: list[str], kind: type, swapped: str) -> Parsed | None:
        """Each pair of characters in `swapped` changes places for NumPy, and back again in text."""
        dialect = self.head.dialect
        swap = {ord(char): swapped[k ^ 1] for k, char in enumerate(swapped)}
        if dialect.separator and ord(dialect.separator) in swap:
            return None
        fields = [
            (str(k), kind if numeric else object, (len(columns),))
            for k, (numeric, columns) in enumerate(self._runs)
        ]
        try:
            table = np.loadtxt(
                [text.translate(swap) for text in texts] if swap else texts,
                np.dtype(fields),
                comments=None,
                delimiter=dialect.separator,
                quotechar=dialect.quote,
                ndmin=1,
            )
        except (ValueError, TypeError):
            return None
        if len(table) != len(texts):
            return None
        parts, text = [], {}
        for k, (numeric, columns) in enumerate(self._runs):
            if numeric:
                parts.append(table[str(k)])
                continue
            for column, cells in zip(columns, table[str(k)].T.tolist(), strict=True):
                joined = "\n" + "\n".join(cells)
                # NumPy leaves the quotes on a cell that begins with a space, and knows no comments.
                if dialect.quote in joined or (column == 0 and "\n# " in joined):
                    return None
                text[column] = _stripped([c.translate(swap) for c in cells] if swap else cells)
        return np.concatenate(parts, axis=1), text

    def _by_cell(self, lines: Block) -> Parsed:
        width, decimal = self.roles.width, self.head.dialect.decimal
        first, after = self._numeric[0], width - 1 - self._numeric[-1]
        # In a ragged row, the columns behind the series are counted from its end.
        places = [i - width if self.ragged and i > first else i for i in self._textual]
        series, others = [], []
        for line in lines:
            cells = self._split(line)
            columns = range(first, len(cells) - after) if self.ragged else self._numeric
            values = [number(cells[i], decimal) for i in columns]
            if None in values:
                column = columns[values.index(None)]
                raise self._not_a_number(line, column, cells[column])
            series.append(np.array(values))
            others.append([cells[i] for i in places])
        text = {i: _stripped([row[k] for row in others]) for k, i in enumerate(self._textual)}
        return pad(series), text

    def _split(self, line: Line) -> list[str]:
        cells, width = self.head.dialect.split(line), self.roles.width
        if self.ragged:
            if len(self._numeric) != self._numeric[-1] - self._numeric[0] + 1:
                raise InputError("with --ragged, features must stand side by side.")
            if len(cells) <= len(self._textual):
                raise InputError(f"line {line[0]} has no values.")
            return cells
        while len(cells) > width and not cells[-1].strip():
            cells.pop()
        if len(cells) == width - 1 and self.head.sample.is_empty(-1):
            cells.append("")
        if len(cells) != width:
            raise InputError(
                f"line {line[0]} has {counted(len(cells), 'value')}, but other rows have {width}. "
                f"If the rows are series of unequal length, give --ragged."
            )
        return cells

    def _not_a_number(self, line: Line, column: int, cell: str) -> InputError:
        advice = ""
        if not is_word(cell):
            advice = " Give the file's decimal mark with --decimal."
        elif line[0] == 1:
            advice = " If this line is a header, give --header."
        place = f"line {line[0]}, {self.head.sample.title(column)}"
        return InputError(f"{place}: {shown(cell.strip())} is not a number.{advice}")


def _stripped(cells: list[str]) -> Array:
    return np.array(list(map(str.strip, cells)), dtype=object)
