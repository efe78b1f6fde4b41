"""Images: one file, a folder of them, or a folder with a subfolder for each class."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from argand.data.cells import listing
from argand.data.dataset import Array
from argand.data.limits import MAX_PIXELS, check_values, rows_in_piece
from argand.data.lines import line_blocks
from argand.data.source import Request, Rows, Source
from argand.data.streams import blaming, foreign_parser, is_hidden
from argand.errors import InputError, require

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # none of these runs a program
_SPLITS = ("train", "training", "val", "valid", "validation", "test", "testing")


def read_images(request: Request) -> Source:
    root = request.path if request.path.is_dir() else request.path.parent
    files = files_under(root, SUFFIXES) if request.path.is_dir() else [Path(request.path.name)]
    if not files:
        raise InputError("the folder holds neither images nor SigMF recordings. Give a file in it.")
    labels = _labels(root, files) if request.wants_target and request.path.is_dir() else None
    size = request.options.size
    channels, sides = None, (size, size) if size else None
    step = len(files)
    if request.trained and request.trained.layout == "images":
        channels, height, width = request.trained.shape
        sides, step = (height, width), rows_in_piece(request.trained.shape)

    def pieces() -> Iterator[Rows]:
        for start in range(0, len(files), step):
            part = files[start : start + step]
            X = load_images([root / file for file in part], channels=channels, sides=sides)
            y = None if labels is None else np.array(labels[start : start + step], dtype=object)
            yield Rows(X, y, ids={"file": np.array([f.as_posix() for f in part], dtype=object)})

    return Source(pieces(), "images", "classification")


def files_under(root: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files at any depth with one of these suffixes, relative to `root`, in order."""
    found, seen = [], set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(Path(name)))
        if (real := os.path.realpath(folder)) in seen:  # links may run in a circle
            subfolders.clear()
            continue
        seen.add(real)
        inside = Path(folder).relative_to(root)
        found += [inside / n for n in sorted(names) if n.lower().endswith(suffixes) and n[0] != "."]
    return found


def load_images(
    paths: Sequence[Path], *, channels: int | None = None, sides: tuple[int, int] | None = None
) -> Array:
    """Images as uint8 (n, channels, height, width): grey if all are, and otherwise RGB.

    `channels` (1 or 3) and `sides` (height, width) convert and scale them.
    """
    from argand.progress import track  # Rich takes longer to import than most files do to read

    check_values((len(paths), *(sides or ())))
    images: list[Array] = []
    for path in track(paths, "Reading images"):
        with blaming(path.name):
            images.append(decode_image(path, channels, sides))
            if images[-1].shape[1:] != images[0].shape[1:]:
                raise InputError(
                    f"it has {images[-1].shape[1:]} pixels, but {paths[0].name} has "
                    f"{images[0].shape[1:]}. --size scales all images to one size."
                )
        check_values((len(paths), *images[-1].shape))
    stacked = np.empty((len(images), *max(image.shape for image in images)), np.uint8)
    for row, image in zip(stacked, images, strict=True):
        row[:] = image
    return stacked


def decode_image(
    file: Path | IO[bytes], channels: int | None, sides: tuple[int, int] | None = None
) -> Array:
    """One image as uint8 (channels, height, width)."""
    pillow = require("PIL.Image", extra="images", purpose="Reading images")
    with foreign_parser("image"), pillow.open(file, formats=_FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"{image.size} is past the limit of {MAX_PIXELS:,} pixels.")
        if image.mode.startswith(("I", "F")):
            raise InputError("it has more than 8 bits a pixel. Save such images in an .npy array.")
        if "exif" in image.info:  # cameras store a turned picture unturned
            image = require(
                "PIL.ImageOps", extra="images", purpose="Reading images"
            ).exif_transpose(image)
        grey = image.mode in ("1", "L", "LA") if channels is None else channels == 1
        image = image.convert("L" if grey else "RGB")
        if sides and image.size != sides[::-1]:
            image = image.resize(sides[::-1])
        pixels = np.asarray(image)
    return pixels[None] if grey else pixels.transpose(2, 0, 1)


def _labels(root: Path, files: list[Path]) -> list[str] | None:
    """Each image's class: from a list as Tiny ImageNet's val/ has, or else its subfolder."""
    if lists := sorted(root.glob("*_annotations.txt")):
        with blaming(lists[0].name):
            rows = [text.split() for block in line_blocks(lists[0], None) for _, text in block]
            listed = {row[0]: row[1] for row in rows if len(row) > 1}
            if absent := [file.name for file in files if file.name not in listed]:
                raise InputError(f"it has no label for {listing(absent)}.")
        return [listed[file.name] for file in files]
    folders = sorted({file.parent for file in files})
    common = Path(os.path.commonpath(folders))
    below = {folder.relative_to(common).parts[:1] for folder in folders} - {()}
    if len(splits := [n for s in _SPLITS for (n,) in sorted(below) if n.lower() == s]) > 1:
        choices = " or ".join(str(root / common / name) for name in splits)
        raise InputError(f"the folder holds splits, not classes. Give {choices}.")
    if folders in ([Path()], [Path("images")]):
        return None
    if len(folders) == 1:
        return [files[0].parts[0]] * len(files)
    if stray := [str(file) for file in files if file.parent == common]:
        raise InputError(f"{listing(stray)} must go in the subfolder of a class, as the others do.")
    return [file.parts[len(common.parts)] for file in files]
