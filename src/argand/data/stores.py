"""Files of named arrays: NumPy's .npy and .npz, and MATLAB's .mat."""

import functools
import io
import math
import struct
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from argand.data.dataset import Array
from argand.data.limits import check_expansion, check_values
from argand.data.streams import blaming, foreign_parser, is_packed, members, open_bytes, open_zip
from argand.errors import InputError, require

_MATLAB_NUMBERS = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_DEEPEST_STRUCT = 4


@dataclass(frozen=True)
class Stored:
    """An array that is read only if it is wanted."""

    shape: tuple[int, ...]
    load: Callable[[], Array]


def npy_arrays(path: Path) -> dict[str, Stored]:
    if is_packed(path):
        with open_bytes(path) as stream:
            data = stream.read()
        shape = _npy_shape(io.BytesIO(data), len(data))
        return {"": Stored(shape, functools.cache(lambda: _npy(io.BytesIO(data))))}
    with path.open("rb") as stream:
        shape = _npy_shape(stream, path.stat().st_size)
    # Mapped anew at each call, so that the pages of earlier pieces are let go.
    return {"": Stored(shape, lambda: _npy(path))}


def npz_arrays(path: Path) -> dict[str, Stored]:
    def load(member: str) -> Array:
        with open_zip(path) as archive, blaming(member), archive.open(member) as stream:
            check_values(found[member])
            return _npy(stream)

    found = {}
    with open_zip(path) as archive:
        for member in (name for name in members(archive) if name.endswith(".npy")):
            with blaming(member), foreign_parser("NumPy file"), archive.open(member) as stream:
                found[member] = _npy_shape(stream, archive.getinfo(member).file_size)
    return {
        member.removesuffix(".npy"): Stored(shape, functools.cache(functools.partial(load, member)))
        for member, shape in found.items()
    }


def _npy_shape(stream: IO[bytes], size: int) -> tuple[int, ...]:
    npy: Any = np.lib.format
    with foreign_parser("NumPy file"), warnings.catch_warnings(action="ignore"):
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    if not dtype.hasobject and math.prod(shape) * max(dtype.itemsize, 1) > size - stream.tell():
        raise InputError(f"the header claims the shape {shape}, but there are {size:,} bytes.")
    return tuple(shape)


def _npy(file: Path | IO[bytes]) -> Array:
    with foreign_parser("NumPy file"):
        try:
            array: Array = np.load(
                file, "r" if isinstance(file, Path) else None, allow_pickle=False
            )
        except ValueError as error:
            if "object" not in str(error).lower():
                raise
            raise InputError(
                "it holds pickled Python objects, which could run code and are never loaded. "
                "Save numbers with .astype(float), and labels with .astype(str)."
            ) from None
    return array


def mat_arrays(path: Path) -> dict[str, Stored]:
    """Numeric arrays and cell arrays of text. The field of a struct is named data.field."""
    with path.open("rb") as stream:
        header = stream.read(128)
        order = {b"IM": "<", b"MI": ">"}.get(header[126:])
        if order is None:
            raise InputError("this is not a MAT-file of version 5 or later.")
        if struct.unpack(order + "H", header[124:126])[0] == 0x200:
            return _hdf5_arrays(path)
        _check_elements(stream, order, path.stat().st_size)
    from scipy.io import loadmat

    with foreign_parser("MAT-file"), warnings.catch_warnings(action="ignore"):
        variables = {k: v for k, v in loadmat(path).items() if not k.startswith("__")}
    arrays = dict(pair for name, value in variables.items() for pair in _flatten(name, value))
    return {name: Stored(a.shape, functools.partial(np.asarray, a)) for name, a in arrays.items()}


def _check_elements(stream: IO[bytes], order: str, size: int) -> None:
    """SciPy believes each variable's stated size, so hold those against the file first."""
    expanded = 0
    while len(tag := stream.read(8)) == 8:
        kind, length = struct.unpack(order + "II", tag)
        end = stream.tell() + length
        if end > size:
            raise InputError(f"a variable claims {length:,} bytes, but the file has {size:,}.")
        if kind == 15:  # compressed: the tag inside gives the full size
            inner = zlib.decompressobj().decompress(stream.read(min(length, 4096)), 8)
            expanded += struct.unpack(order + "II", inner.ljust(8, b"\0"))[1]
            check_expansion(size, expanded, "save it with MATLAB's -nocompression")
        stream.seek(end)


def _flatten(name: str, value: object) -> Iterator[tuple[str, Array]]:
    if not isinstance(value, np.ndarray) or name.count(".") > _DEEPEST_STRUCT:
        return
    if value.dtype.names:
        for part in value.dtype.names if value.size == 1 else ():
            yield from _flatten(f"{name}.{part}", value[part].item())
    elif value.dtype != object:
        yield name, value
    elif all(isinstance(c, np.ndarray) and c.dtype.kind == "U" for c in value.flat):
        yield name, np.array(["".join(cell.flat) for cell in value.flat], dtype=object)


def _hdf5_arrays(path: Path) -> dict[str, Stored]:
    """Version 7.3 is HDF5, with the axes reversed."""
    h5py = require("h5py", extra="mat", purpose="Reading MATLAB 7.3 files")
    size = path.stat().st_size

    def values(node: Any) -> Array:
        if node.external or node.is_virtual:
            raise InputError("it points to other files, which are never opened.")
        check_values(node.shape)
        check_expansion(size, node.nbytes, "save it with MATLAB's -nocompression")
        array: Array = node[()].T
        return array["real"] + 1j * array["imag"] if array.dtype.names else array

    def text(codes: Array) -> str:
        return codes.astype("<u2").tobytes().decode("utf-16-le").strip("\0 ")

    def load(name: str) -> Array:
        with blaming(name), foreign_parser("MAT-file"), h5py.File(path) as file:
            array, kind = values(file[name]), _matlab_class(file[name])
            if kind == "char":
                return np.array([text(row) for row in array], dtype=object)
            if kind != "cell":
                return array
            cells = [file[reference] for reference in array.flat]
            if any(_matlab_class(cell) != "char" for cell in cells):
                raise InputError("a cell array is read only if it holds text.")
            return np.array([text(values(cell)) for cell in cells], dtype=object)

    found = {}

    def visit(name: str, node: Any) -> None:
        kind = _matlab_class(node)
        if name[0] == "#" or not isinstance(node, h5py.Dataset) or "MATLAB_empty" in node.attrs:
            return
        if kind in _MATLAB_NUMBERS | {"cell", "char"}:
            shape = node.shape[::-1][: 1 if kind == "char" else None]
            found[name.replace("/", ".")] = Stored(shape, functools.cache(lambda: load(name)))

    with foreign_parser("MAT-file"), h5py.File(path) as file:
        file.visititems(visit)
    return found


def _matlab_class(node: Any) -> str:
    kind = node.attrs.get("MATLAB_class", "")
    return kind.decode() if isinstance(kind, bytes) else str(kind)
