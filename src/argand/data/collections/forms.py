"""One reader for each form that the sets come in. Each gives None if its files are not there."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from argand.data import Dataset, read
from argand.data.collections.members import members
from argand.data.images import decode_image
from argand.data.streams import blaming
from argand.errors import InputError, require
from argand.progress import track

_IMAGE = r"([^/.][^/]*\.(?:png|jpe?g|bmp))"


@dataclass(frozen=True)
class Part:
    X: NDArray[Any]  # uint8 (n, channels, height, width), floats (n, length), or n strings
    y: NDArray[Any]


@dataclass(frozen=True)
class Split:
    train: Part
    test: Part | None  # None for a set that has no official split


def file_pair(folder: Path, train: str, test: str) -> Split | None:
    """Two files that `argand.read` knows, named by glob patterns."""
    files = _first_of_each(folder, train, test)
    return Split(*(_labelled(read(file), file) for file in files)) if files else None


def table(folder: Path, pattern: str) -> Split | None:
    """One file that `argand.read` knows, with the target last."""
    files = _first_of_each(folder, pattern)
    return (
        Split(_labelled(read(files[0], target=-1, task="regression"), files[0]), None)
        if files
        else None
    )


def workbook(folder: Path, pattern: str) -> Split | None:
    """The first sheet of an Excel file, or of one in a zip archive, with the target last."""
    if not (files := _first_of_each(folder, pattern)):
        return None
    require("python_calamine", extra="download", purpose="Reading UCI's Excel files")
    (path,) = files
    books = (
        members(path, r"([^/]*\.xlsx)").values() if path.suffix == ".zip" else [path.read_bytes()]
    )
    try:
        (book,) = books
        values = pd.read_excel(io.BytesIO(book), engine="calamine").to_numpy(float)
    except Exception as error:  # the engine's errors share no base class with pandas'
        raise InputError(f"{path} is not UCI's workbook: {error}") from error
    return Split(Part(values[:, :-1], values[:, -1]), None)


def cifar_binary(source: Path, label_bytes: int) -> Split | None:
    """CIFAR's binary version: rows of labels, the finest last, and then 3×32×32 pixels."""
    files = members(source, r"(data_batch|train|test)(_\d|_batch|)\.bin")
    row = label_bytes + 3 * 32 * 32
    parts = []
    for kinds in (("data_batch", "train"), ("test",)):
        chunks = [content for (kind, _), content in files.items() if kind in kinds]
        if not chunks:
            return None
        if any(len(chunk) % row for chunk in chunks):
            raise InputError(f"{source}: a .bin file is not made of {row}-byte rows. Is it whole?")
        rows = np.frombuffer(b"".join(chunks), np.uint8).reshape(-1, row)
        pixels = rows[:, label_bytes:].reshape(-1, 3, 32, 32).copy()
        parts.append(Part(pixels, rows[:, label_bytes - 1].astype(np.int64)))
    return Split(*parts)


def image_folders(source: Path, channels: int) -> Split | None:
    """`train/CLASS/IMAGE` and `test/CLASS/IMAGE`, with 1 or 3 `channels`."""
    files = members(source, rf"(train|test)/([^/]+)/{_IMAGE}")
    parts = [
        {f"{side}/{label}/{name}": (label, files[side, label, name]) for side, label, name in keys}
        for keys in ([key for key in files if key[0].lower() == s] for s in ("train", "test"))
    ]
    return Split(*(_decoded(source, part, channels) for part in parts)) if all(parts) else None


def tiny_imagenet(source: Path) -> Split | None:
    """Stanford's layout. Its test images have no labels, so the validation images stand in."""
    lists = members(source, r"(wnids|val_annotations)\.txt")
    if len(lists) < 2:
        return None
    # Some copies append classes of their own to the original 200.
    classes = set(lists["wnids",].decode().split()[:200])
    annotations = (line.split()[:2] for line in lists["val_annotations",].decode().splitlines())
    validation = dict(filter(None, annotations))
    train: dict[str, tuple[str, bytes]] = {}
    test: dict[str, tuple[str, bytes]] = {}
    for (folder, name), content in members(source, rf"(val|train/\w+)/images/{_IMAGE}").items():
        label = validation.get(name) if folder == "val" else folder.removeprefix("train/")
        if label in classes:
            (test if folder == "val" else train)[f"{folder}/images/{name}"] = (label, content)
    if not (train and test):
        return None
    return Split(_decoded(source, train, 3), _decoded(source, test, 3))


def review_folders(source: Path) -> Split | None:
    """The aclImdb layout, with one review in each file. Label 1 is positive."""
    files = members(source, r"(train|test)/(neg|pos)/([^/.][^/]*\.txt)")
    parts = []
    for side in ("train", "test"):
        if not (keys := [key for key in files if key[0] == side]):
            return None
        texts = np.array([files[key].decode() for key in keys], object)
        parts.append(Part(texts, np.array([int(key[1] == "pos") for key in keys])))
    return Split(*parts)


def review_tables(folder: Path) -> Split | None:
    """`train.csv` and `test.csv`, perhaps compressed, with a column of text and one of labels."""
    parts = []
    for path in _first_of_each(folder, "train.csv*", "test.csv*"):
        try:
            frame = pd.read_csv(path, keep_default_na=False).rename(columns=str.lower)
            parts.append(Part(frame["text"].to_numpy(object), frame["label"].to_numpy()))
        except (KeyError, ValueError, EOFError, OSError) as error:
            raise InputError(f'{path} needs the columns "text" and "label": {error}') from error
    return Split(*parts) if parts else None


def _first_of_each(folder: Path, *patterns: str) -> Sequence[Path]:
    found = [sorted(path for path in folder.glob(p) if path.is_file()) for p in patterns]
    return [paths[0] for paths in found] if all(found) else []


def _labelled(dataset: Dataset, path: Path) -> Part:
    if dataset.y is None:
        raise InputError(f"{path} has no labels, in it or beside it.")
    return Part(dataset.X, dataset.y)


def _decoded(source: Path, images: Mapping[str, tuple[str, bytes]], channels: int) -> Part:
    pixels = np.empty(0, np.uint8)
    for row, name in enumerate(track(images, f"Reading {source.name}", len(images))):
        with blaming(f"{source}: {name}"):
            image = decode_image(io.BytesIO(images[name][1]), channels)
            if row == 0:
                pixels = np.empty((len(images), *image.shape), np.uint8)
            if image.shape != pixels.shape[1:]:
                raise InputError(f"it has shape {image.shape}, not {pixels.shape[1:]}.")
        pixels[row] = image
    return Part(pixels, np.array([label for label, _ in images.values()]))
