"""Which column is the target, an index or the group, where the user has not said."""

import re
from collections import Counter

from argand.data import names
from argand.data.cells import listing, shown
from argand.data.dataset import Array
from argand.data.sample import Sample
from argand.data.spelling import group_name
from argand.errors import InputError

_DATE = re.compile(r"\d{1,4}[-/.:]\d{1,2}[-/.:]\d{1,4}.*|\d\d?:\d\d")
# Numbers that failed to read, such as $5, (1.5) and 20 kg, must be refused and not left out.
_DRESSED_NUMBER = re.compile(r"\W{0,3}\d[\d\s.,]*+\D{0,8}")
_SERIES = 8  # so many columns of one stem make a series


def is_index(sample: Sample, column: int, *, ucr: bool) -> bool:
    """Whether a column's name, or its counting from the first place, marks it as no measurement."""
    if sample.names:
        name, key = sample.names[column], sample.keys[column]
        if key in names.TARGET_NAMES:
            return False
        if names.ID_NAME.fullmatch(key) or names.is_entity_id(name) or not (column or name):
            return True
    return column == 0 and not ucr and sample.width > 2 and sample.counts_rows(column)


def is_clock(sample: Sample, column: int, *, windowed: bool) -> bool:
    """Whether a column such as time says when a row was taken, and is no measured duration."""
    if not sample.names or not names.TIME_NAME.fullmatch(sample.keys[column]):
        return False
    times = [value for value in sample.values(column) if isinstance(value, float)]
    return windowed or (column < 2 and len(times) >= 5 and times == sorted(set(times)))


def names_rows(sample: Sample, column: int) -> bool:
    """Whether a column of text holds dates, or differs in every row."""
    if column not in sample.text_columns:
        return False
    cells = sample.cells(column)
    if all(map(_DATE.fullmatch, cells)):
        return True
    numeric = any(_DRESSED_NUMBER.fullmatch(cell) for cell in cells)
    return not numeric and not sample.repeats(column) and bool(sample.names or column == 0)


def named_group(sample: Sample, free: list[int], notes: list[str]) -> int | None:
    """A column named as groups are: subject, patient, session."""
    named = [i for i in free if sample.names and names.GROUP_NAME.fullmatch(sample.keys[i])]
    return _only_group({i: sample.title(i) for i in named}, notes)


def repeating_id(header: list[str], ids: dict[str, Array], notes: list[str]) -> int | None:
    """A column such as user_id, if some rows of the whole table share a value in it."""
    repeating = [name for name in ids if names.is_entity_id(name) and _repeats(ids[name])]
    return _only_group({header.index(name): f"column {shown(name)}" for name in repeating}, notes)


def _repeats(values: Array) -> bool:
    """Whether two rows name one group. An exact repeat settles it with no respelling."""
    cells = values.tolist()
    return len(set(cells)) < len(cells) or len(set(map(group_name, cells))) < len(cells)


def _only_group(titles: dict[int, str], notes: list[str]) -> int | None:
    if len(titles) > 1:
        raise InputError(
            f"rows may depend on each other through {listing(list(titles.values()))}. "
            f"Name one with --group, or give --group none."
        )
    for title in titles.values():
        notes.append(
            f"Rows that share a value in {title} are taken to depend on each other; "
            f"--group none says that they do not."
        )
    return next(iter(titles), None)


def target_by_name(sample: Sample, free: list[int], pairs: dict[int, int]) -> list[int] | None:
    """A column named as targets are; or the odd one beside t0, t1, ...; or the last.

    None if the names say nothing.
    """
    keys = sample.keys
    stems = Counter(map(names.stem, keys))
    if named := [i for i in free if keys[i] in names.LABEL_NAMES]:
        return _only(sample, named)
    for real, imaginary in pairs.items():
        if real in free and names.pair_name(keys[real]) in names.OUTPUT_STEMS:
            return [real, imaginary]
    outputs = [i for i in free if names.stem(keys[i]) in names.OUTPUT_STEMS]
    at_an_end = outputs in (free[: len(outputs)], free[-len(outputs) :])
    one_stem = len({names.stem(keys[i]) for i in outputs}) == 1
    if one_stem and at_an_end and len(outputs) < sample.width and not stems["z"]:
        return outputs

    paired = {*pairs, *pairs.values()}
    odd = [i for i in free if stems[names.stem(keys[i])] < 3 and i not in paired]
    if not odd:
        return [] if paired else None
    # In a few rows, labels too may all differ.
    spared = free[-1] if len(sample.rows) < 20 else None
    odd = [i for i in odd if i == spared or not names_rows(sample, i)] or odd
    odd = [i for i in odd if i == free[-1] or not names.GROUP_NAME.fullmatch(keys[i])] or odd
    text = [i for i in odd if i in sample.text_columns]
    if max(stems.values()) >= _SERIES and (text or odd[-1] != free[-1]):
        return _only(sample, text or odd)
    return _only(sample, [text[0], odd[-1]] if text and odd[-1] not in text else odd[-1:])


def target_by_place(sample: Sample, free: list[int], *, ucr: bool) -> list[int]:
    """With no names to go by, a column of text, or else whole numbers at either end."""
    text = [i for i in free if i in sample.text_columns and not _DATE.match(sample.cells(i)[0])]
    numeric = [i for i in free if i not in sample.text_columns]
    if len(free) < 2 or not numeric:
        return []
    if ucr:
        return free[:1] if free[0] in text or sample.is_whole(free[0]) else []
    if labels := [i for i in text if i in (free[0], free[-1]) and sample.repeats(i)]:
        return _only(sample, labels)
    first, middle, last = numeric[0], numeric[len(numeric) // 2], numeric[-1]
    if all(map(sample.is_whole, numeric[:3] + numeric[-3:] + [middle])):
        # Whole numbers throughout: the last is a rival only if it varies less than the first.
        rival = 1 < len(set(sample.cells(last))) < len(set(sample.cells(first)))
        return text[:1] or _only(sample, [first, last] if rival else [first])
    ends = [i for i in dict.fromkeys((first, last)) if sample.is_whole(i)]
    if (
        ends[:1] == [first]
        and len(numeric) > 2
        and sample.is_whole(numeric[1])
        and not sample.repeats(first)
    ):
        ends.insert(1, numeric[1])  # the first may be a shuffled index
    return _only(sample, ends or text)


def _only(sample: Sample, candidates: list[int]) -> list[int]:
    if len(candidates) > 1:
        titles = " or ".join(map(sample.title, candidates[:4]))
        raise InputError(f"the target may be {titles}. Name it with --target.")
    return candidates
