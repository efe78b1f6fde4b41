"""The arrays of a MAT-file, of version 5 to 7.3."""

import functools
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from argand.data.dataset import Array
from argand.data.limits import check_expansion, check_values
from argand.data.stores import Stored
from argand.data.streams import blaming, foreign_parser
from argand.errors import InputError, require

_MATLAB_NUMBERS = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_DEEPEST_STRUCT = 4

# Version 5's codes for the types of elements, and for the classes of arrays.
_MATRIX, _COMPRESSED = 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _CLASSES_OF_VALUES = 5, range(4, 16)  # the others, such as cells, hold more arrays
_IS_COMPLEX = 0x800

Element = tuple[int, int, int]  # its type, and where its bytes start and stop


def mat_arrays(path: Path) -> dict[str, Stored]:
    """Numeric arrays and cell arrays of text. The field of a struct is named data.field."""
    with path.open("rb") as stream:
        header = stream.read(128)
        order = {b"IM": "<", b"MI": ">"}.get(header[126:])
        if order is None:
            raise InputError("this is not a MAT-file of version 5 or later.")
        if struct.unpack(order + "H", header[124:126])[0] == 0x200:
            return _hdf5_arrays(path)
        with foreign_parser("MAT-file"):
            _check_variables(stream, order, path.stat().st_size)
    from scipy.io import loadmat

    with foreign_parser("MAT-file"), warnings.catch_warnings(action="ignore"):
        variables = {k: v for k, v in loadmat(path).items() if not k.startswith("__")}
    arrays = dict(pair for name, value in variables.items() for pair in _flatten(name, value))
    return {name: Stored(a.shape, functools.partial(np.asarray, a)) for name, a in arrays.items()}


def _check_variables(stream: IO[bytes], order: str, size: int) -> None:
    """SciPy believes the sizes and types that a file states, and false ones can crash it."""
    expanded = 0
    for kind, start, stop in _elements(stream, order, 128, size):
        if kind == _MATRIX:
            _check_matrix(stream, order, start, stop)
        elif kind == _COMPRESSED:  # the tag inside gives the full size
            stream.seek(start)
            inner = zlib.decompressobj().decompress(stream.read(min(stop - start, 4096)), 8)
            expanded += struct.unpack(order + "II", inner)[1]
            check_expansion(size, expanded, "save it with MATLAB's -nocompression")


def _check_matrix(stream: IO[bytes], order: str, start: int, stop: int) -> None:
    """After its flags, shape and name, an array must have the parts that the flags promise."""
    if start == stop:  # an empty cell
        return
    stream.seek(start + 8)
    [flags] = struct.unpack(order + "I", stream.read(4))
    (_, shape_start, shape_stop), _, *parts = _elements(stream, order, start + 16, stop)
    if (array_class := flags & 0xFF) in _CLASSES_OF_VALUES:
        promised = (3 if array_class == _SPARSE else 1) + bool(flags & _IS_COMPLEX)
        are_values = all(kind in _VALUE_TYPES for kind, _, _ in parts)
        if len(parts) != promised or not are_values or shape_stop - shape_start < 4:
            raise InputError(f"the array at byte {start - 8:,} is damaged.")
    for kind, *extent in parts:
        if kind == _MATRIX:
            _check_matrix(stream, order, *extent)


def _elements(stream: IO[bytes], order: str, start: int, stop: int) -> Iterator[Element]:
    """The elements between two offsets."""
    while start + 8 <= stop:
        stream.seek(start)
        kind, length = struct.unpack(order + "II", stream.read(8))
        start += 8
        if short := kind >> 16:  # a small element, whose bytes stand in its tag
            yield kind & 0xFFFF, start - 4, start - 4 + short
            continue
        if length > stop - start:
            raise InputError(f"a variable claims {length:,} bytes, but {stop - start:,} are left.")
        yield kind, start, start + length
        start += length if kind in (_MATRIX, _COMPRESSED) else length + -length % 8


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
