"""Opens files, packed or not, and puts the file's name on whatever goes wrong in one."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from argand.data.limits import FREE_EXPANSION, check_expansion
from argand.errors import InputError

_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (*_UNPACKERS, ".zip")


def plain_name(path: Path) -> Path:
    """The file's name in lower case, less the suffix of its packing."""
    return Path((path.stem if is_packed(path) else path.name).lower())


def is_hidden(path: Path) -> bool:
    """Whether an operating system, and not the user, put this in a folder or an archive."""
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Raise what goes wrong inside as an `InputError` that begins with `place`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__
    except _DAMAGE as error:
        raise InputError(f"{place}: the file is damaged or cut short ({error}).") from error
    except OSError as error:
        raise InputError(f"{place}: cannot be read ({error.strerror or error}).") from error
    except MemoryError as error:
        raise InputError(f"{place}: the data does not fit in the free memory.") from error


@contextmanager
def foreign_parser(kind: str) -> Iterator[None]:
    """Around a call to another library's parser, which may raise anything on a damaged file."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        raise InputError(
            f"this is not a sound {kind} ({error or type(error).__name__})."
        ) from error


class _Metered(io.RawIOBase):
    """An unpacked stream that stops as soon as it is out of proportion to its source."""

    def __init__(self, unpacked: IO[bytes], packed: IO[bytes]) -> None:
        self._unpacked, self._packed, self._count = unpacked, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Reads on while the data looks too well packed, to refuse it before any is parsed."""
        filled = 0
        while data := self._unpacked.read(min(len(buffer) - filled, 1 << 20)):
            buffer[filled : filled + len(data)] = data
            filled += len(data)
            self._count += len(data)
            check_expansion(self._packed.tell(), self._count)
            if self._count < 7 * self._packed.tell():
                break
        return filled


@contextmanager
def open_zip(file: Path | IO[bytes]) -> Iterator[zipfile.ZipFile]:
    """Open a zip archive whose members are of a size that it can honestly hold."""
    with foreign_parser("zip archive"):
        archive = zipfile.ZipFile(file)
    with archive:
        assert archive.fp is not None
        size = archive.fp.seek(0, io.SEEK_END)
        check_expansion(size, sum(member.file_size for member in archive.infolist()))
        # Python unpacks the other methods without regard to the stated size.
        if {m.compress_type for m in archive.infolist()} - {
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        }:
            raise InputError(
                "the archive is packed by a method other than deflate. Unpack it first."
            )
        yield archive


def members(archive: zipfile.ZipFile) -> list[str]:
    """The names of the user's files in an archive."""
    return [n for n in archive.namelist() if not n.endswith("/") and not is_hidden(Path(n))]


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading, and unpack it on the way if its suffix says so."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        if path.suffix.lower() == ".zip":
            archive = stack.enter_context(open_zip(stream))
            names = members(archive)
            if len(names) != 1:
                raise InputError(f"the archive holds {len(names)} files, not one. Unpack it first.")
            with foreign_parser("zip archive"):
                stream = stack.enter_context(archive.open(names[0]))
        elif is_packed(path):
            unpacked = stack.enter_context(_UNPACKERS[path.suffix.lower()](stream))
            stream = io.BufferedReader(_Metered(unpacked, stream), FREE_EXPANSION + 1)
            stream.peek(1)
        yield stream
