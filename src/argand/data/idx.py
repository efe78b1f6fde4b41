"""The IDX format of MNIST."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from argand.data.dataset import Array
from argand.data.limits import check_values, rows_in_piece
from argand.data.source import Request, Rows, Source, as_floats
from argand.data.streams import blaming, is_packed, open_bytes, plain_name
from argand.errors import InputError

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def read_idx(request: Request) -> Source:
    with open_bytes(request.path) as stream:
        _, shape = _header(stream, request.path)
    if not 2 <= len(shape) <= 4:
        advice = " This looks like a file of labels: give the images." if len(shape) == 1 else ""
        raise InputError(f"rows need 2 to 4 dimensions, but the shape is {shape}.{advice}")
    labels = None
    if request.wants_target and (path := _labels_file(request)):
        with blaming(path.name):
            labels = np.concatenate(list(_parts(path)))
            if labels.shape != shape[:1]:
                raise InputError(f"labels of shape {labels.shape} do not fit {shape[0]:,} rows.")

    def pieces() -> Iterator[Rows]:
        start = 0
        for X in _parts(request.path):
            X = X if X.dtype == np.uint8 and X.ndim > 2 else as_floats(X)
            y = None if labels is None else labels[start : start + len(X)]
            yield Rows(X[:, None] if X.ndim == 3 else X, y)
            start += len(X)

    classes = labels is not None and labels.dtype.kind in "ui"
    return Source(
        pieces(), "images" if len(shape) > 2 else "vectors", "classification" if classes else None
    )


def _labels_file(request: Request) -> Path | None:
    """The file that --target names, or the one beside the images: train-labels-idx1-ubyte."""
    path, target = request.path, request.options.target
    if target:
        return Path(target[0]) if Path(target[0]).exists() else path.parent / target[0]
    name = re.sub(r"idx\d", "idx1", plain_name(path).name.replace("images", "labels"))
    for sibling in sorted(path.parent.iterdir()):
        if plain_name(sibling).name == name and sibling != path and sibling.is_file():
            return sibling
    request.notes.append(f"There is no {name} beside the images.")
    return None


def _header(stream: IO[bytes], path: Path) -> tuple[np.dtype[np.generic], tuple[int, ...]]:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES or not 1 <= magic[3] <= 8:
        raise InputError(f"this is not an IDX file: it begins with the bytes {magic.hex(' ')!r}.")
    sizes = stream.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise InputError("the file ends inside its header.")
    dtype, shape = np.dtype(_TYPES[magic[2]]), tuple(np.frombuffer(sizes, ">u4").tolist())
    if 0 in shape:
        raise InputError(f"the shape is {shape}, which holds no values.")
    claimed, size = math.prod(shape) * dtype.itemsize, path.stat().st_size
    if claimed > size * (1100 if is_packed(path) else 1) + (1 << 20):  # gzip's best is 1,032 times
        raise InputError(f"the header claims the shape {shape}, but the file has {size:,} bytes.")
    check_values(shape[1:])
    return dtype, shape


def _parts(path: Path) -> Iterator[Array]:
    with open_bytes(path) as stream:
        dtype, (count, *shape) = _header(stream, path)
        step, row_bytes = rows_in_piece(shape), math.prod(shape) * dtype.itemsize
        for start in range(0, count, step):
            wanted = min(step, count - start) * row_bytes
            data = stream.read(wanted)
            if len(data) < wanted:
                held = start + len(data) // row_bytes
                raise InputError(f"the header claims {count:,} rows, but the file holds {held:,}.")
            yield np.frombuffer(data, dtype).reshape(-1, *shape).copy()
        if stream.read(1):
            raise InputError(f"the header claims {count:,} rows, but the file holds more.")
