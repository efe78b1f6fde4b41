"""Which spellings of a label name one class, and which of a group one group."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from argand.data.cells import is_missing, listing, number, shown
from argand.errors import InputError

EXACT = 2**53  # whole numbers from here on do not survive as floats
_CASES = (str.lower, str.upper, str.capitalize, str.title)
_SHORT_WORDS = {"no", "ok", "on", "up"}
_WHOLE = re.compile(r"([+-]?\d+)[.,]0+")


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def group_name(cell: object) -> str:
    """Spelled so that 1 and 1.0, or S1 and s1, are one group in any file."""
    text = composed(str(cell)).casefold()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def as_commonest(counts: Counter[str], match_case: bool | None, notes: list[str]) -> list[str]:
    """Each label in the most common of the spellings that differ from it only in letter case."""
    if match_case:
        return list(counts)
    forms: dict[str, list[str]] = defaultdict(list)
    for label, _ in counts.most_common():
        forms[label.casefold()].append(label)
    mixed = [spellings for spellings in forms.values() if len(spellings) > 1]
    if mixed and match_case is None:
        for spellings in mixed:
            _check_one_class(spellings)
        notes.append(
            f"Labels that differ only in letter case, as {listing(list(map(shown, mixed[0])))} "
            "do, are one class; --match-case keeps them apart."
        )
    return [forms[label.casefold()][0] for label in counts]


def as_trained(labels: list[str], classes: list[str], match_case: bool | None) -> list[str]:
    """Undo what typing or a spreadsheet does: cat for Cat, TRUE for True, 1.0 for 1, 7 for 007."""

    def key(label: str) -> object:
        value = None if is_missing(label) else number(label)
        if value is not None and abs(value) < EXACT:
            return value
        return label if match_case else label.casefold()

    known: dict[object, list[str]] = defaultdict(list)
    for label in classes:
        known[key(label)].append(label)

    def respelled(label: str) -> str:
        if len(same := known[key(label)]) != 1 or label == same[0]:
            return label
        if match_case is None and isinstance(key(label), str):
            _check_one_class([same[0], label])
        return same[0]

    return list(map(respelled, labels))


def _check_one_class(spellings: Sequence[str]) -> None:
    """A word is one class as people type it. In a and A, or AaBb and AABB, the case may count."""
    word = spellings[0].casefold()
    usual = all(any(label == case(label) for case in _CASES) for label in spellings)
    if not (usual and (sum(map(str.isalpha, word)) > 2 or word in _SHORT_WORDS)):
        raise InputError(
            f"the labels {listing(list(map(shown, spellings)))} differ only in letter case. Give "
            "--match-case if they are different classes, or --no-match-case if they are one."
        )
