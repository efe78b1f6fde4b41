"""Finds SigMF recordings in a file, a folder or an archive, and checks their metadata."""

import bisect
import json
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from argand.data.captures import Capture
from argand.data.cells import shown
from argand.data.images import files_under
from argand.data.limits import MAX_METADATA
from argand.data.streams import (
    blaming,
    foreign_parser,
    is_hidden,
    is_packed,
    members,
    open_bytes,
    open_zip,
)
from argand.errors import InputError

META, DATA = ".sigmf-meta", ".sigmf-data"

Extent = tuple[Path, int, int]  # a file, and the offset and size of some bytes in it


@dataclass(frozen=True)
class Annotation:
    start: int  # in samples from the start of the data file
    count: int
    segment: int  # the capture segment in which it starts
    fields: dict[str, Any]


@dataclass(frozen=True)
class Recording:
    name: str
    capture: Capture
    annotations: list[Annotation]  # in order of start
    segments: list[int]  # where each capture segment starts; the first at 0


@contextmanager
def open_recordings(path: Path) -> Iterator[list[Recording]]:
    """The recordings at `path`. A packed archive is unpacked to a scratch file meanwhile."""
    if path.is_dir():
        yield _load_all([name.as_posix() for name in files_under(path, (META,))], _beside(path))
    elif path.suffix.lower() in (META, DATA):
        name = path.stem + META if path.suffix.lower() == DATA else path.name
        yield _load_all([name], _beside(path.parent))
    elif not is_packed(path):
        yield _from_extents(_tar_extents(path))
    else:
        with tempfile.TemporaryDirectory(prefix="argand-") as folder:
            yield _from_extents(_unpack(path, Path(folder) / "unpacked"))


def _beside(folder: Path) -> Callable[[str], Extent]:
    def locate(name: str) -> Extent:
        if not (folder / name).is_file():
            raise InputError(f"the file {shown(name)} is missing.")
        return folder / name, 0, (folder / name).stat().st_size

    return locate


def _tar_extents(path: Path) -> dict[str, Extent]:
    with foreign_parser("SigMF archive"), tarfile.open(path, "r:") as archive:
        files = [member for member in archive if member.isreg() and not member.issparse()]
    return {PurePosixPath(m.name).as_posix(): (path, m.offset_data, m.size) for m in files}


def _unpack(path: Path, scratch: Path) -> dict[str, Extent]:
    """All goes into one file, so that no name in the archive ever becomes a path."""
    extents = {}
    with scratch.open("wb") as out:
        if path.suffix.lower() != ".zip":
            with open_bytes(path) as stream:
                shutil.copyfileobj(stream, out)
        else:
            with open_zip(path) as archive, foreign_parser("zip archive"):
                for name in members(archive):
                    start = out.tell()
                    with archive.open(name) as stream:
                        shutil.copyfileobj(stream, out)
                    extents[name] = (scratch, start, out.tell() - start)
    return extents or _tar_extents(scratch)


def _from_extents(extents: dict[str, Extent]) -> list[Recording]:
    def locate(name: str) -> Extent:
        if name not in extents:
            raise InputError(f"the archive lacks {shown(name)}.")
        return extents[name]

    return _load_all(
        sorted(n for n in extents if n.endswith(META) and not is_hidden(Path(n))), locate
    )


def _load_all(names: list[str], locate: Callable[[str], Extent]) -> list[Recording]:
    if not names:
        raise InputError(f"it holds no {META} file.")
    if len(names) == 1:
        return [_load(names[0], locate)]
    recordings = []
    for name in names:
        with blaming(name):
            recordings.append(_load(name, locate))
    return recordings


def _load(name: str, locate: Callable[[str], Extent]) -> Recording:
    meta = _metadata(*locate(name))
    info, stem = meta["global"], name[: -len(META)]
    segments, notes = _objects(meta, "captures"), _objects(meta, "annotations")
    if any(_count(segment, "core:header_bytes", 0) for segment in segments[1:]):
        raise InputError("core:header_bytes is read only in the first capture.")
    header = _count(segments[0], "core:header_bytes", 0) if segments else 0
    dataset = str(info.get("core:dataset", PurePosixPath(stem).name + DATA))
    if not dataset.isprintable() or dataset in ("", ".", "..") or set(dataset) & set("/\\"):
        raise InputError(
            f"core:dataset must name a file beside the metadata, not {shown(dataset)}."
        )
    path, offset, size = locate(PurePosixPath(stem).with_name(dataset).as_posix())
    capture = Capture(
        path,
        str(info.get("core:datatype", "")),
        size - header - _count(info, "core:trailing_bytes", 0),
        offset + header,
        _count(info, "core:num_channels", 1) or 1,
    )
    length = capture.length
    first = _count(info, "core:offset", 0)  # indices are absolute, and the file starts at this one
    starts = {_count(segment, "core:sample_start", 0) - first for segment in segments}
    bounds = sorted({0} | {start for start in starts if 0 < start < length})
    annotations = [_annotation(k, fields, first, bounds, length) for k, fields in enumerate(notes)]
    annotations = sorted((a for a in annotations if a.count), key=lambda a: a.start)
    return Recording(stem, capture, annotations, bounds)


def _metadata(path: Path, offset: int, size: int) -> dict[str, Any]:
    if size > MAX_METADATA:
        raise InputError(f"the metadata is past the limit of {MAX_METADATA:,} bytes.")
    with path.open("rb") as stream:
        stream.seek(offset)
        try:
            meta = json.loads(stream.read(size))
        except (ValueError, RecursionError) as error:
            raise InputError(f"the metadata is not JSON: {error}.") from None
    if not isinstance(meta, dict) or not isinstance(meta.get("global"), dict):
        raise InputError('the metadata lacks its "global" object.')
    if "core:datatype" not in meta["global"]:
        raise InputError('"global" lacks core:datatype.')
    return meta


def _objects(meta: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = meta.get(key) or []
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise InputError(f'"{key}" must be a list of objects.')
    return found


def _count(fields: dict[str, Any], key: str, default: int | None = None) -> int:
    value: Any = fields.get(key, default)
    if type(value) not in (int, float) or not 0 <= value < 2**63 or value != int(value):
        raise InputError(f"{key} must be a whole number from 0, not {shown(value)}.")
    return int(value)


def _annotation(
    k: int, fields: dict[str, Any], first: int, bounds: list[int], length: int
) -> Annotation:
    with blaming(f"annotation {k}"):
        start = _count(fields, "core:sample_start") - first
        segment = bisect.bisect(bounds, start) - 1
        end = bounds[segment + 1] if segment + 1 < len(bounds) else length
        count = _count(fields, "core:sample_count", max(end - start, 0))
        if start < 0 or start + count > length:
            raise InputError(
                f"it claims samples {start:,} to {start + count:,}, but the file holds {length:,}."
            )
    return Annotation(start, count, segment, fields)
