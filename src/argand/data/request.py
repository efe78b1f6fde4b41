"""Settles the options for one file, from the user's and those that a model carries."""

from pathlib import Path
from typing import Any

from argand.data.formats import format_of
from argand.data.options import Keywords, ReadOptions, given
from argand.data.schema import Schema
from argand.data.source import Request
from argand.errors import InputError

_DIALECT = ("header", "separator", "decimal", "encoding", "ragged")
_AXES = ("iq", "rows_last", "channels_last")
_ARRAYS = ("npy", "npz", "mat")
# Options that choose data, and the formats that can follow them. Elsewhere they are refused.
_FORMATS_OF = {
    "features": ("text", "arff"),
    "drop": ("text", "arff"),
    "target": ("text", "arff", "idx", "sigmf", *_ARRAYS),
    "array": _ARRAYS,
    "rows_last": _ARRAYS,
    "channels_last": _ARRAYS,
    "size": ("images",),
}


def make_request(
    path: Path, schema: dict[str, Any] | None, keywords: Keywords, *, wants_target: bool
) -> Request:
    if not path.exists():
        raise InputError("there is no such file or folder.")
    spoken = given(keywords)
    trained = Schema.from_dict(schema) if schema else None
    before = trained.options if trained else {}
    if "format" in spoken:
        kind = spoken["format"]
        spoken["suffix"] = path.suffix.lower()
    elif before.get("suffix") == path.suffix.lower():
        kind = before["format"]
    else:
        kind = format_of(path, has_datatype="datatype" in spoken)
    for name, formats in _FORMATS_OF.items():
        if spoken.get(name) not in (None, False, ["none"]) and kind not in formats:
            raise InputError(f"--{name.replace('_', '-')} does not apply to the format {kind}.")
    options = (_carried(trained, kind) if trained else {}) | spoken | {"format": kind}
    options.pop("suffix", None)
    wants_target = wants_target and options.get("target") != ["none"]
    return Request(path, ReadOptions(**options), trained, wants_target, spoken)


def _carried(trained: Schema, kind: str) -> dict[str, Any]:
    """The training file's options that apply to a file of this format.

    Those that name columns and arrays are not among them: the readers match these to the schema.
    """
    names: tuple[str, ...] = ("iq",) if kind in _ARRAYS else ()
    if kind == trained.format:
        names = _DIALECT + _AXES
        if kind == "sigmf" or trained.options.get("group") == "none":
            names += ("group",)
    carried = {n: trained.options[n] for n in (*names, "match_case") if n in trained.options}
    return {"task": trained.task} | carried
