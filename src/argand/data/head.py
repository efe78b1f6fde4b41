"""Works out, from the top of a text file, its dialect and where its table begins."""

from dataclasses import dataclass, replace

from argand.data.cells import counted, decimal_mark, is_word, shown
from argand.data.header import MOST_TITLE_LINES, locate_table, names_in
from argand.data.lines import Block, Dialect
from argand.data.options import ReadOptions
from argand.data.sample import Sample
from argand.errors import InputError

_SEPARATORS = ("\t", ";", "|", ",", None)  # the earlier wins a tie
_SPELLED = {"tab": "\t", "\\t": "\t", "space": None, " ": None}


@dataclass(frozen=True)
class Head:
    dialect: Dialect
    sample: Sample
    start: int  # how many lines stand above the first row of data
    header: str | None = None  # that line's text


def find_head(lines: Block, options: ReadOptions, notes: list[str]) -> Head:
    """Understand a table from its first block of lines."""
    body = lines.after(min(len(lines) // 2, MOST_TITLE_LINES))
    dialect = Dialect(_separator(body, options.separator))
    probe = Sample.of(body, dialect)
    header, start = locate_table(lines, dialect, probe, options.header)
    if skipped := [k for k in range(start) if k != header]:
        first = shown(lines[skipped[0]][1])
        notes.append(
            f"Skipped {counted(len(skipped), 'line')} above the rows, beginning with {first}."
        )
    if start == len(lines):
        raise InputError("there is a header, but no rows under it.")

    rows = lines.after(start)
    sample = Sample.of(rows, dialect)
    dialect = replace(dialect, decimal=options.decimal or _decimal(sample, rows, dialect))
    sample = Sample(sample.rows, dialect.decimal, ragged=bool(options.ragged))
    if header is None:
        return Head(dialect, sample, start)
    names = names_in(lines[header], dialect, sample)
    return Head(dialect, replace(sample, names=names), start, lines[header][1])


def _separator(lines: Block, given: str | None) -> str | None:
    """The separator that leaves the largest share of cells as numbers."""
    if given is not None:
        separator = _SPELLED.get(given, given)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError('--separator takes one character, "tab" or "space".')
        return separator
    spread = [lines[k] for k in range(0, len(lines), len(lines) // 6 + 1)]
    starts = [(place, text if '"' in text[:2000] else text[:2000]) for place, text in spread]

    def share(separator: str | None) -> float:
        try:
            rows = [Dialect(separator).split(line) for line in starts]
        except InputError:
            return 0
        if 2 * sum(len(row) > 1 for row in rows) < len(rows):
            return 0
        cells = [cell for row in rows for cell in row[:12] if cell.strip() not in ("", "-")]
        return sum(not is_word(cell) for cell in cells) / max(len(cells), 1)

    shares = {separator: share(separator) for separator in _SEPARATORS}
    # Spaces also stand inside names and numbers, so they yield to a rarer mark that works.
    if shares["\t"] or shares[";"] or shares["|"]:
        del shares[None]
    return max(shares, key=shares.__getitem__)


def _decimal(sample: Sample, lines: Block, dialect: Dialect) -> str | None:
    semicolons = dialect.separator == ";"
    text = "".join("".join(row) for row in sample.rows.values())
    if not semicolons and "," not in text:
        return "." if "." in text else None
    cells = ((lines[k][0], cell.strip()) for k, row in sample.rows.items() for cell in row)
    return decimal_mark(cells, semicolons=semicolons)
