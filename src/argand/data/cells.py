"""The numbers in cells of text, and the names of columns."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from argand.errors import InputError

MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
TRUTH = {"false": 0.0, "true": 1.0}

_PLAIN_SIGNS = str.maketrans("−－．＋", "--.+")

# By decimal mark: 1,234.5 and 1.234,5, or the same with spaces or apostrophes.
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[,\s'’]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[.\s'’]\d{3})+(?:,\d*)?"),
}
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def number(cell: str, decimal: str | None = ".") -> float | complex | None:
    """The value of a cell: NaN if it is missing, None if it is text.

    With no `decimal` known, a point counts as one and a comma makes the cell text.
    """
    if "_" not in cell and (decimal != "," or "." not in cell):
        plain = cell.replace(",", ".") if decimal == "," else cell
        try:
            return complex(plain) if "j" in plain and "." in plain else float(plain)
        except ValueError:
            pass
    text = cell.strip().lower().translate(_PLAIN_SIGNS)
    if text in MISSING:
        return math.nan
    if text in TRUTH:
        return TRUTH[text]
    if decimal and _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    if "_" in text or (decimal == "," and "." in text):
        return None
    if decimal == ",":
        text = text.replace(",", ".")
    try:
        if text.rstrip(")").endswith(("i", "j")) and any(map(str.isdigit, text)):
            text = " ".join(text.split()).replace(" +", "+").replace(" -", "-")
            text = text.replace("+ ", "+").replace("- ", "-").replace("+-", "-")
            return complex(re.sub(r"\*?i(?=\)?$)", "j", text))
        return float(text)
    except ValueError:
        return None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_word(cell: str) -> bool:
    """Whether a cell is text, whichever the decimal mark."""
    return number(cell) is None and number(cell, ",") is None


def decimal_mark(cells: Iterable[tuple[int, str]], *, semicolons: bool) -> str | None:
    """The decimal mark that these cells, each with its line, bear out; None if they have none."""
    votes = {".": 0, ",": 0}
    open_cases = []
    for line, cell in cells:
        if _EITHER_MARK.fullmatch(cell):
            open_cases.append((line, cell))
        elif "." in cell or "," in cell:
            for mark in votes:
                votes[mark] += number(cell, mark) is not None
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    for line, cell in open_cases:
        if "," in cell or semicolons:
            raise InputError(
                f"line {line}: {cell!r} may have a decimal mark or a mark of thousands. "
                f"Give --decimal ',' or --decimal '.'."
            )
    return "." if open_cases else None


def name_key(name: str) -> str:
    """A name, less the differences of case and spacing that people make when they type one."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def shown(text: object) -> str:
    """A user's text as a message quotes it: short, and with control characters spelled out."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def counted(count: int, noun: str) -> str:
    """1 row, 2 rows, 3 classes."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def listing(items: Sequence[str], most: int = 8) -> str:
    """The first few of `items`, for a message."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
