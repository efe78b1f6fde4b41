"""Works out, from the top of a text file, its dialect and where its table begins."""

import itertools
from dataclasses import dataclass, replace

from argand.data.cells import decimal_mark, is_missing, is_word, name_key, number, shown
from argand.data.lines import Dialect, Line
from argand.data.options import ReadOptions, option
from argand.data.roles import TARGET_NAMES
from argand.data.sample import Sample
from argand.errors import InputError

_SEPARATORS = ("\t", ";", "|", ",", None)  # the earlier wins a tie
_SPELLED = {"tab": "\t", "\\t": "\t", "space": None, " ": None}
_MOST_TITLE_LINES = 100


@dataclass(frozen=True)
class Head:
    dialect: Dialect
    sample: Sample
    start: int  # how many lines stand above the first row of data
    header: str | None = None  # that line's text


def find_head(lines: list[Line], options: ReadOptions, notes: list[str]) -> Head:
    """Understand a table from its first block of lines."""
    body = lines[min(len(lines) // 2, _MOST_TITLE_LINES) :]
    dialect = Dialect(_separator(body, options.separator))
    probe = Sample.of(body, dialect)
    if options.ragged:
        probe = replace(probe, rows=dict([max(probe.rows.items())]))
    rows = [
        dialect.split(line)
        for line in itertools.takewhile(
            lambda line: not _is_data(dialect.split(line), probe), lines[:_MOST_TITLE_LINES]
        )
    ]
    if len(rows) == min(len(lines), _MOST_TITLE_LINES):
        raise InputError(
            f"no rows of numbers were found; line {lines[0][0]} is {shown(lines[0][1])}. "
            f"If there are some, give the {option('separator')}."
        )
    header = _named_header(rows, probe, spaced=dialect.separator is None)
    if header is None:
        start = _titles(rows)
        if options.header or (
            options.header is None and _is_numbered_header(lines[start:], dialect, probe)
        ):
            header = start
    elif options.header is False:
        start, header = header, None
    if header is not None:
        start = header + 1
    if titles := start - (header is not None):
        notes.append(f"Skipped {titles} line(s) above the table, from {shown(lines[0][1])}.")
    if start == len(lines):
        raise InputError("there is a header, but no rows under it.")

    sample = Sample.of(lines[start:], dialect)
    decimal = options.decimal or _decimal(sample, lines[start:], dialect)
    names = None if header is None else _names(lines[header], dialect, sample, options)
    return Head(
        replace(dialect, decimal=decimal),
        Sample(sample.rows, decimal, names),
        start,
        None if header is None else lines[header][1],
    )


def _separator(lines: list[Line], given: str | None) -> str | None:
    """The separator that leaves the largest share of cells as numbers."""
    if given is not None:
        separator = _SPELLED.get(given, given)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(f'{option("separator")} takes one character, "tab" or "space".')
        return separator
    starts = [(place, text[:400]) for place, text in lines[:: len(lines) // 6 + 1]]

    def share(separator: str | None) -> float:
        rows = [Dialect(separator).split(line) for line in starts]
        if 2 * sum(len(row) > 1 for row in rows) < len(rows):
            return 0
        cells = [cell for row in rows for cell in row[:12] if cell.strip() not in ("", "-")]
        return sum(not is_word(cell) for cell in cells) / max(len(cells), 1)

    shares = {separator: share(separator) for separator in _SEPARATORS}
    # Spaces also stand inside names and dates, so they count only where they clearly do better.
    shares[None] *= 0.3 if shares["\t"] or shares[";"] or shares["|"] else 1
    return max(shares, key=shares.__getitem__)


def _decimal(sample: Sample, lines: list[Line], dialect: Dialect) -> str | None:
    cells = [(lines[k][0], cell) for k, row in sample.rows.items() for cell in row]
    semicolons = dialect.separator == ";"
    if not semicolons and not any("," in cell for _, cell in cells):
        return "." if any("." in cell for _, cell in cells) else None
    return decimal_mark(((line, cell.strip()) for line, cell in cells), semicolons=semicolons)


def _tally(row: list[str], probe: Sample) -> tuple[int, int]:
    """How many words and how many numbers a row has where the table has numbers."""
    cells = [c for i, c in enumerate(row) if i not in probe.text_columns and c.strip()]
    words = sum(map(is_word, cells))
    return words, len(cells) - words


def _is_data(row: list[str], probe: Sample) -> bool:
    words, numbers = _tally(row, probe)
    if row[0].startswith("#") and len(row) != probe.width:
        return False
    return numbers > words or (
        numbers == words == 0 and len(row) == probe.width > 2 and bool(row[-1].strip())
    )


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _named_header(rows: list[list[str]], probe: Sample, *, spaced: bool) -> int | None:
    """Which of the rows above the data, if any, names its columns."""
    used = probe.width - sum(map(probe.is_empty, range(probe.width))) if rows else 0
    candidates = []
    for i, row in enumerate(rows):
        words, numbers = _tally(row, probe)
        # "1,abc" is a row of data with a fault in it.
        is_names = words > numbers or is_word(row[0])
        if is_names and (_filled(row) >= min(used, max(2, (used + 1) // 2)) or not row[0].strip()):
            candidates.append(i)
    if not candidates:
        return None
    # An index column may have no name. Of two full rows, the second is most often of units.
    full = [i for i in candidates if used - 1 <= _filled(rows[i]) <= probe.width + spaced]
    if spaced or probe.width <= 3:
        return (full or candidates)[-1]
    return full[-1] if full else candidates[-1]


def _titles(rows: list[list[str]]) -> int:
    """How many of these rows, above a table with no header, begin with a word."""
    return sum(1 for _ in itertools.takewhile(lambda row: is_word(row[0]), rows))


def _is_numbered_header(lines: list[Line], dialect: Dialect, probe: Sample) -> bool:
    """Whether a first row of numbers names the columns: 0,1,2,... or label,400,402,..."""
    row = [cell.strip() for cell in dialect.split(lines[0])]
    if len(lines) == 1 or len(row) != probe.width:
        return False
    words = [i for i, cell in enumerate(row) if is_word(cell)]
    axis = [i for i, cell in enumerate(row) if i not in words and not is_missing(cell)]
    if any(name_key(row[i]) in TARGET_NAMES and row[i] not in probe.cells(i) for i in words):
        return True
    if any(i in probe.text_columns for i in axis) and row[axis[0]] == "0":
        return [row[i] for i in axis] == [str(k) for k in range(len(axis))]
    values = [number(row[i]) for i in axis]
    reals = [value for value in values if isinstance(value, float)]
    steps = {round(b - a, 6) for a, b in itertools.pairwise(reals)}
    if len(reals) < max(len(values), 2) or min(steps) <= 0:
        return False
    counting = steps == {1} and row[axis[0]] in ("0", "1")
    if any(i not in probe.text_columns for i in words) and len(reals) >= 3:
        return not any(axis[0] < i < axis[-1] for i in words)
    if len(steps) > 1 or any(row[i] in probe.cells(i) for i in words):
        return False
    if counting and not row[0]:
        return True
    spelled_whole = sum(all(c.lstrip("-").isdigit() for c in probe.cells(i)) for i in axis)
    if (
        counting
        and spelled_whole <= 1
        and len(axis) >= 4 - (row[axis[0]] == "0") - (not spelled_whole)
    ):
        return True
    if len(axis) >= 6 or (counting and row[0] == "0" and len(axis) >= 3):
        raise InputError(
            f"line {lines[0][0]}, {shown(lines[0][1])}, may be a header or a row of data. "
            f"Give {option('header', True)} or {option('header', False)}."
        )
    return False


def _names(line: Line, dialect: Dialect, sample: Sample, options: ReadOptions) -> list[str]:
    """One name for each column."""
    place, text = line
    text = text.removeprefix("# ")  # as numpy.savetxt writes a header
    names = [name.strip().lstrip("\ufeff") for name in dialect.split((place, text))]
    while len(names) > sample.width and not names[-1]:
        names.pop()
    has_index = sample.counts_rows(0) or (0 in sample.text_columns and not sample.repeats(0))
    if len(names) == sample.width - 1 and has_index and not sample.is_empty(-1):
        names.insert(0, "")  # R leaves its row names without one
    while len(names) < sample.width and sample.is_empty(len(names)):
        names.append("")
    if len(names) != sample.width and not options.ragged:
        raise InputError(
            f"line {place} has {len(names)} names, but the rows under it have {sample.width} "
            f"values. Check the {option('separator')}; series of unequal length take "
            f"{option('ragged', True)}."
        )
    return (names + [""] * sample.width)[: sample.width]
