"""What a user can say about a file. Each field is a keyword of `read` and a command-line flag."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypedDict, get_args

from argand.errors import InputError

Task = Literal["classification", "regression"]
Format = Literal["text", "ts", "arff", "npy", "npz", "mat", "idx", "sigmf", "raw", "images"]
Columns = str | int | Sequence[str | int]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. Whatever is left at None is worked out from the file."""

    target: list[str] | None = None
    """What to predict: columns, by name or by position from 0 (-1 is the last); an array; an .npy
    or IDX file of labels; or a key of SigMF's annotations. "none" says that there is no target."""
    task: Task | None = None
    """Whether the target means classes or a quantity."""
    match_case: bool | None = None
    """Whether labels that differ only in letter case are different classes."""
    group: str | None = None
    """The column or array that ties dependent rows together; "none" if all rows are independent.
    For SigMF: "recording", "capture", "annotation", or a key of the annotations."""
    features: list[str] | None = None
    """The only columns to use as features."""
    drop: list[str] | None = None
    """Columns to leave out."""
    header: bool | None = None
    """Whether the table's first row holds the names of its columns."""
    separator: str | None = None
    """The character between values, or "tab" or "space"."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: str | None = None
    """The text's encoding, if it is not UTF-8."""
    ragged: bool | None = None
    """Rows are series of unequal length."""
    array: str | None = None
    """The array of an .npz or .mat file that holds the rows."""
    rows_last: bool | None = None
    """Whether rows run along an array's last axis, as is common in MATLAB."""
    channels_last: bool | None = None
    """Whether an array is (n, length, channels), and not (n, channels, length)."""
    iq: bool | None = None
    """Pairs of real values are the I and Q parts of complex ones."""
    window: int | None = None
    """Cut a long signal into windows of this many samples."""
    size: int | None = None
    """Scale images to this many pixels a side."""
    datatype: str | None = None
    """The sample type of a raw capture, as SigMF names it: cf32, ci16, cu8, rf32_be and so on."""
    format: Format | None = None
    """The file's format, if its name does not tell."""

    def __post_init__(self) -> None:
        choices = {"task": get_args(Task), "format": get_args(Format), "decimal": (".", ",")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"--{name} must be one of {list(allowed)}.")
        for name in ("window", "size"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int) and count > 0):
                raise InputError(f"--{name} must be a whole number above 0.")


class Keywords(TypedDict, total=False):
    """`ReadOptions` as `read` takes them: one column needs no list, and a position no quotes."""

    target: Columns | None
    task: Task | None
    match_case: bool | None
    group: str | int | None
    features: Columns | None
    drop: Columns | None
    header: bool | None
    separator: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    ragged: bool | None
    array: str | None
    rows_last: bool | None
    channels_last: bool | None
    iq: bool | None
    window: int | None
    size: int | None
    datatype: str | None
    format: Format | None


def given(keywords: Keywords) -> dict[str, Any]:
    """The keywords that are set, as `ReadOptions` holds them. "#2" is a position, never a name."""

    def spelled(column: object) -> str:
        return f"#{column}" if isinstance(column, Integral) else str(column)

    options: dict[str, Any] = {k: v for k, v in keywords.items() if v is not None}
    for name in options.keys() & {"target", "features", "drop"}:
        columns = options[name]
        several = isinstance(columns, Iterable) and not isinstance(columns, str)
        options[name] = [spelled(column) for column in (columns if several else [columns])]
    if "group" in options:
        options["group"] = spelled(options["group"])
    return options
