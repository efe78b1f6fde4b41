"""The files of a folder, a tar archive or a zip archive, read alike and with no unpacking."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from argand.data.images import files_under
from argand.errors import InputError


def members(source: Path, pattern: str) -> dict[tuple[str, ...], bytes]:
    """The contents of each file whose path ends with `pattern`, under the pattern's groups.

    The result is sorted, so that every form of a set gives its rows in the same order.
    """
    wanted = re.compile(rf"(?:^|/){pattern}$", re.IGNORECASE)
    try:
        return dict(sorted(_matching(source, wanted)))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise InputError(f"{source} cannot be read: {error}. Fetch it again.") from error


def _matching(source: Path, wanted: re.Pattern[str]) -> Iterator[tuple[tuple[str, ...], bytes]]:
    if source.is_dir():
        for path in files_under(source, ("",)):
            if match := wanted.search(path.as_posix()):
                yield match.groups(), (source / path).read_bytes()
    elif source.suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            for name in archive.namelist():
                if match := wanted.search(name):
                    yield match.groups(), archive.read(name)
    else:
        with tarfile.open(source) as tar:
            for member in tar:
                match = wanted.search(member.name)
                if match and (file := tar.extractfile(member)):
                    yield match.groups(), file.read()
