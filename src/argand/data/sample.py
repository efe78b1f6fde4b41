"""A few rows of a table: enough to tell what each column is for."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from argand.data.cells import is_missing, is_word, listing, name_key, number, shown
from argand.data.lines import Block, Dialect
from argand.errors import InputError

_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1000, 8, 100


@dataclass(frozen=True)
class Sample:
    rows: dict[int, list[str]]  # by position in the table, and all of one width
    decimal: str | None
    names: list[str] | None = None
    ragged: bool = False  # rows may run on past these columns

    @classmethod
    def of(cls, lines: Block, dialect: Dialect, width: int | None = None) -> "Sample":
        """Rows spread evenly over `lines`, of the given width or else the usual one."""
        count = _CELLS // max(len(dialect.split(lines[k])) for k in (len(lines) // 2, -1))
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
    def width_in_use(self) -> int:
        """The width, less the columns that are empty."""
        return sum(any(map(str.strip, cells)) for cells in zip(*self.rows.values(), strict=True))

    @cached_property
    def has_names(self) -> bool:
        """Whether there is a header that says more than pandas' default, 0, 1, 2, ..., does."""
        names = [name for name in self.names or [] if name]
        return names != [str(i) for i in range(len(names))]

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

    def is_blank(self, column: int) -> bool:
        """Whether a column has neither a name nor values, as after a trailing separator."""
        unnamed = not self.names[column] if self.names else column in (0, self.width - 1)
        return unnamed and self.is_empty(column) and not (self.ragged and column)

    def is_whole(self, column: int) -> bool:
        """Whether a column holds whole numbers, but for a stray word. 1+0j is one of them."""
        values = [value for value in self.values(column) if value is not None]
        return bool(values) and all(v.real.is_integer() and not v.imag for v in values)

    def has_fractions(self, column: int) -> bool:
        """Whether a column holds real numbers only, and some that are not whole."""
        values = self.values(column)
        real = all(isinstance(value, float) for value in values)
        return bool(values) and real and not self.is_whole(column)

    def repeats(self, column: int) -> bool:
        return len(set(self.cells(column))) < len(self.cells(column))

    def counts_rows(self, column: int) -> bool:
        """Whether a column runs 0, 1, 2, ... or 1, 2, 3, ..."""
        values = {k: number(row[column], self.decimal) for k, row in self.rows.items()}
        counts = any(all(v == k + start for k, v in values.items()) for start in (0, 1))
        return counts and len(values) >= 5

    def title(self, column: int) -> str:
        """A column as a message names it."""
        if self.names and column < self.width and self.names[column]:
            return f"column {shown(self.names[column])}"
        return f"column {column}" + (" (the first)" if column == 0 else " (counting from 0)")

    def named(self, name: str) -> list[int]:
        """The columns of this name: as it is spelled, or else in any case and spacing."""
        spelled, keyed = self._columns
        return spelled.get(name) or keyed.get(name_key(name), [])

    @cached_property
    def _columns(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        spelled: dict[str, list[int]] = {}
        keyed: dict[str, list[int]] = {}
        for column, name in enumerate(self.names or []):
            spelled.setdefault(name, []).append(column)
            keyed.setdefault(self.keys[column], []).append(column)
        return spelled, keyed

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
            raise InputError(f"{shown(wanted)} may mean several columns. Give --{flag} {choices}.")
        present = f"they are {listing([shown(n) for n in self.names])}" if self.names else ""
        raise InputError(
            f"--{flag} names no column with {shown(wanted.lstrip('#'))}. Positions run from "
            f"0 to {self.width - 1}, and {present or 'the columns have no names'}."
        )
