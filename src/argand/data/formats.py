"""Tells a file's format from its name, and hands it to that format's reader."""

import re
from collections.abc import Callable
from pathlib import Path

from argand.data import images
from argand.data.arff import read_arff
from argand.data.arrays import read_arrays
from argand.data.captures import DATATYPES, read_raw
from argand.data.delimited import read_delimited
from argand.data.idx import read_idx
from argand.data.options import Format
from argand.data.recordings import DATA, META
from argand.data.sigmf import read_sigmf
from argand.data.source import Request, Source
from argand.data.streams import plain_name
from argand.data.ts import read_ts
from argand.errors import InputError

_READERS: dict[Format, Callable[[Request], Source]] = {
    "text": read_delimited,
    "ts": read_ts,
    "arff": read_arff,
    "npy": read_arrays,
    "npz": read_arrays,
    "mat": read_arrays,
    "idx": read_idx,
    "sigmf": read_sigmf,
    "raw": read_raw,
    "images": images.read_images,
}

_BY_SUFFIX: dict[str, Format] = {
    ".ts": "ts",
    ".arff": "arff",
    ".npy": "npy",
    ".npz": "npz",
    ".mat": "mat",
}
_BY_SUFFIX |= dict.fromkeys((".sigmf", META, DATA), "sigmf")
_BY_SUFFIX |= dict.fromkeys((*DATATYPES, ".iq", ".raw", ".bin"), "raw")
_BY_SUFFIX |= dict.fromkeys(images.SUFFIXES, "images")
_BY_SUFFIX |= dict.fromkeys((".csv", ".tsv", ".txt"), "text")

_NOT_READ = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".parquet", ".json"), "Save the table as CSV."),
    **dict.fromkeys((".h5", ".hdf5", ".wav"), "Save the arrays with numpy.savez."),
    **dict.fromkeys((".pkl", ".pickle", ".pt"), "A pickle could run code: use numpy.savez."),
    **dict.fromkeys((".tar", ".tgz"), "Unpack the archive first."),
}


def read_source(request: Request) -> Source:
    return _READERS[request.options.format or "text"](request)


def format_of(path: Path, *, has_datatype: bool) -> Format:
    if path.is_dir():
        return "sigmf" if images.files_under(path, (META,)) else "images"
    name = plain_name(path)
    if name.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[name.suffix]
    if name.suffix in _NOT_READ:
        raise InputError(f"{name.suffix} files are not read. {_NOT_READ[name.suffix]}")
    if re.search(r"[-.]idx\d?(-|$)|-ubyte$", name.name):
        return "idx"
    return "raw" if has_datatype else "text"
