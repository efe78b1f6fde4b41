"""Files of named arrays: NumPy's .npy and .npz."""

import functools
import io
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from argand.data.dataset import Array
from argand.data.limits import check_values
from argand.data.streams import blaming, foreign_parser, is_packed, members, open_bytes, open_zip
from argand.errors import InputError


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
