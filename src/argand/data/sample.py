"""A few rows of a table: enough to tell what each column is for."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from argand.data.cells import is_missing, is_word, listing, name_key, number, shown
from argand.data.lines import Dialect, Line
from argand.data.options import option
from argand.errors import InputError

_CELLS, _FEWEST_ROWS, _MOST_ROWS = 3000, 8, 200


@dataclass(frozen=True)
class Sample:
    rows: dict[int, list[str]]  # by position in the table, and all of one width
    decimal: str | None
    names: list[str] | None = None

    @classmethod
    def of(cls, lines: list[Line], dialect: Dialect, width: int | None = None) -> "Sample":
        """Rows spread evenly over `lines`, of the given width or else the usual one."""
        count = _CELLS // len(dialect.split(lines[-1]))
        count = min(max(count, _FEWEST_ROWS), _MOST_ROWS, len(lines))
        places = [i * len(lines) // count for i in range(count)]
        rows = {place: dialect.split(lines[place]) for place in places}
        if width is None:
            widths = Counter(map(len, rows.values()))
            width = max(widths, key=lambda w: (widths[w], w))
        return cls({k: row for k, row in rows.items() if len(row) == width}, dialect.decimal)

    @cached_property
    def width(self) -> int:
        return len(next(iter(self.rows.values())))

    @cached_property
    def keys(self) -> list[str]:
        return [name_key(name) for name in self.names or []]

    @cached_property
    def text_columns(self) -> set[int]:
        """The columns with more words than numbers."""
        words: Counter[int] = Counter()
        for row in self.rows.values():
            try:
                list(map(float, row))
            except ValueError:
                words.update(i for i, cell in enumerate(row) if is_word(cell))
        return {i for i, count in words.items() if 2 * count > len(self.cells(i))}

    def cells(self, column: int) -> list[str]:
        """The cells of a column that are not missing."""
        return [row[column].strip() for row in self.rows.values() if not is_missing(row[column])]

    def values(self, column: int) -> list[float | complex | None]:
        return [number(cell, self.decimal) for cell in self.cells(column)]

    def is_empty(self, column: int) -> bool:
        return not any(row[column].strip() for row in self.rows.values())

    def is_whole(self, column: int) -> bool:
        """Whether a column holds whole numbers, but for a stray word."""
        values = [value for value in self.values(column) if value is not None]
        return bool(values) and all(isinstance(v, float) and v.is_integer() for v in values)

    def repeats(self, column: int) -> bool:
        return len(set(self.cells(column))) < len(self.cells(column))

    def counts_rows(self, column: int) -> bool:
        """Whether a column runs 0, 1, 2, ... or 1, 2, 3, ..."""
        values = {k: number(row[column], self.decimal) for k, row in self.rows.items()}
        counts = any(all(v == k + start for k, v in values.items()) for start in (0, 1))
        return counts and len(values) >= 5

    def title(self, column: int) -> str:
        """A column as a message names it."""
        if self.names and self.names[column]:
            return f"column {shown(self.names[column])}"
        return f"column {column}" + (" (the first)" if column == 0 else " (counting from 0)")

    def named(self, name: str) -> list[int]:
        """The columns of this name: as it is spelled, or else in any case and spacing."""
        if name not in self._spellings:
            return self._spellings.get(name_key(name) + "\n", [])
        return self._spellings[name]

    @cached_property
    def _spellings(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for column, (name, key) in enumerate(zip(self.names or [], self.keys, strict=True)):
            found.setdefault(name, []).append(column)
            found.setdefault(key + "\n", []).append(column)  # no stripped name ends so
        return found

    def find(self, wanted: str, flag: str) -> int:
        """The column that a user means by a name or a position."""
        matches = self.named(wanted)
        if re.fullmatch(r"#?-?\d{1,9}", wanted):
            position = int(wanted.lstrip("#"))
            if -self.width <= position < self.width:
                position %= self.width
                name = self.names[position] if self.names else ""
                if not matches or is_word(name):
                    return position
                matches = sorted({*matches, position} if name else matches)
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = " or ".join(f"'#{match}'" for match in matches[:4])
            raise InputError(
                f"{shown(wanted)} may mean several columns. Give {option(flag)} {choices}."
            )
        present = f"they are {listing([shown(n) for n in self.names])}" if self.names else ""
        raise InputError(
            f"{option(flag)} names no column with {shown(wanted.lstrip('#'))}. Positions run from "
            f"0 to {self.width - 1}, and {present or 'the columns have no names'}."
        )
