"""Tells a header from titles above it and from the first row of data.

`probe` is a sample from lower down, which shows what a row of data is like.
"""

import itertools

from argand.data.cells import is_missing, is_word, name_key, number, shown
from argand.data.lines import Block, Dialect, Line
from argand.data.names import TARGET_NAMES
from argand.data.sample import Sample
from argand.errors import InputError

MOST_TITLE_LINES = 100


def locate_table(
    lines: Block, dialect: Dialect, probe: Sample, has_header: bool | None
) -> tuple[int | None, int]:
    """The place of the header, if there is one, and that of the first row of data."""
    above: list[list[str]] = []
    for row in map(dialect.split, itertools.islice(lines, MOST_TITLE_LINES)):
        if _is_data(row, probe) and 2 * _filled(row) > probe.width_in_use:
            break
        above.append(row)
    is_data = [_is_data(row, probe) for row in above]
    if len(above) == min(len(lines), MOST_TITLE_LINES) and not any(is_data):
        raise InputError(
            f"there are no rows of numbers; line {lines[0][0]} is {shown(lines[0][1])}. "
            f"If there are some, name their --separator."
        )
    header = _header_of_words(above, is_data, probe)
    if header is not None:
        if has_header is False:
            return None, header
        units = itertools.takewhile(lambda row: _is_units(row, probe), above[header + 1 :])
        return header, header + 1 + len(list(units))
    start = 0
    while start < len(above) and not is_data[start] and is_word(above[start][0]):
        start += 1
    if has_header is None and start < len(lines) - 1:
        has_header = _is_header_of_numbers(lines[start], dialect, probe)
    return (start, start + 1) if has_header else (None, start)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _tally(row: list[str], probe: Sample) -> tuple[int, int]:
    """How many words and how many numbers a row has where the table has numbers."""
    cells = [c for i, c in enumerate(row[:50]) if i not in probe.text_columns and not is_missing(c)]
    words = sum(map(is_word, cells))
    return words, len(cells) - words


def _is_data(row: list[str], probe: Sample) -> bool:
    words, numbers = _tally(row, probe)
    if row[0].startswith("# ") or (row[0].startswith("#") and len(row) != probe.width):
        return False
    if numbers > words:
        return True
    # A row with a label that others have is data, however faulty its values.
    labels = [(row[i].strip(), probe.cells(i)) for i in probe.text_columns if i < len(row)]
    known = any(label in others and row not in probe.rows.values() for label, others in labels)
    return known and len(row) == probe.width


def _header_of_words(rows: list[list[str]], is_data: list[bool], probe: Sample) -> int | None:
    """Of the rows above the data, the one that has the most names; the last of several."""
    used = probe.width_in_use

    def is_names(k: int) -> bool:
        words, numbers = _tally(rows[k], probe)
        unnamed_index = not rows[k][0].strip()
        enough = _filled(rows[k]) + unnamed_index >= min(used, max(2, (used + 1) // 2))
        # "1,abc" is a row of data with a fault in it.
        return not is_data[k] and enough and (words > numbers or is_word(rows[k][0]))

    def merit(k: int) -> tuple[bool, int, bool, int]:
        names = [cell.strip() for cell in rows[k] if cell.strip() not in ("", "#")]
        like_units = k > 0 and all(len(name) <= 4 or name[0] in "([" for name in names)
        return len(names) <= used, len(set(names)), not like_units, k

    return max(filter(is_names, range(len(rows))), key=merit, default=None)


def _is_units(row: list[str], probe: Sample) -> bool:
    """Whether a row under the header has words or dashes, and nothing that data has."""
    no_numbers = all(is_word(cell) or is_missing(cell) for cell in row)
    marks = [
        c for i, c in enumerate(row) if i not in probe.text_columns and (is_word(c) or c == "-")
    ]
    return no_numbers and bool(marks) and not _is_data(row, probe)


def _is_header_of_numbers(line: Line, dialect: Dialect, probe: Sample) -> bool:
    """Whether a first row such as 0,1,2,3 or sample,400,402,404 names the columns."""
    row = [cell.strip() for cell in dialect.split(line)]
    if len(row) != probe.width:
        return False
    values = [number(cell) for cell in row]
    words = [i for i, value in enumerate(values) if value is None]
    if any(row[i] in probe.cells(i) for i in words[:8]):
        return False
    if any(name_key(row[i]) in TARGET_NAMES for i in words):
        return True
    axis = {i: v for i, v in enumerate(values) if isinstance(v, float) and not is_missing(row[i])}
    steps = {round(b - a, 6) for a, b in itertools.pairwise(axis.values())}
    if not steps or min(steps) <= 0 or len(axis) != _filled(row) - len(words):
        return False
    first, last = min(axis), max(axis)
    if set(words) - probe.text_columns:  # a word above numbers, beside a rising axis
        return len(axis) >= 3 and not any(first < i < last for i in words)
    if len(steps) > 1:
        return False
    counts_from = row[first] if steps == {1} and row[first] in ("0", "1") else None
    if counts_from == "0" and (not row[0] or probe.text_columns & set(axis)):
        return True
    # Digits alone, above columns that never are: one such column is allowed for the labels.
    alike = sum(all(cell.lstrip("-").isdigit() for cell in probe.cells(i)) for i in axis)
    if counts_from == "0" and alike <= 1 and len(axis) - alike >= 2:
        return True
    if (
        len(axis) >= 6
        or (counts_from and alike <= 1 and len(axis) >= 4)
        or (row[0] == counts_from == "0" and len(axis) >= 3)
    ):
        raise InputError(
            f"line {line[0]}, {shown(line[1])}, may be a header or a row of data. "
            f"Give --header or --no-header."
        )
    return False


def names_in(line: Line, dialect: Dialect, sample: Sample) -> list[str]:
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
    if len(names) != sample.width and not sample.ragged:
        raise InputError(
            f"line {place} has {len(names)} names, but the rows under it have {sample.width} "
            f"values. Check the --separator; series of unequal length take "
            f"--ragged."
        )
    return (names + [""] * sample.width)[: sample.width]
