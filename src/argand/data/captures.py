"""Raw samples on disk, read a few windows at a time."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from argand.data.cells import counted, shown
from argand.data.dataset import Array
from argand.data.limits import check_values, rows_in_piece
from argand.data.source import Request, Rows, Source, as_floats
from argand.data.streams import is_packed
from argand.data.windows import note_windows, window_for
from argand.errors import InputError

# By suffix, as GNU Radio, rtl_sdr, SoapySDR and UHD name their captures.
DATATYPES = {
    **{f".{name}": name for name in ("cf32", "cf64", "ci32", "ci16", "ci8", "cu8")},
    ".cfile": "cf32",
    ".fc32": "cf32",
    ".cs16": "ci16",
    ".sc16": "ci16",
    ".cs8": "ci8",
}
_DATATYPE = re.compile(r"([cr])(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?")


@dataclass(frozen=True)
class Capture:
    """A run of samples in a file, with the channels of each sample side by side."""

    path: Path
    datatype: str
    size: int  # in bytes
    offset: int = 0
    channels: int = 1

    @cached_property
    def _part(self) -> np.dtype[np.generic]:
        if not (match := _DATATYPE.fullmatch(self.datatype)):
            raise InputError(
                f"{shown(self.datatype)} is no sample type. Those are like cf32, ci16_le and ru8."
            )
        return np.dtype(f"{'>' if match[3] == 'b' else '<'}{match[2][0]}{int(match[2][1:]) // 8}")

    @cached_property
    def sample_bytes(self) -> int:
        return self._part.itemsize * self.channels * (2 if self.datatype[0] == "c" else 1)

    @cached_property
    def length(self) -> int:
        if self.size <= 0 or self.size % self.sample_bytes:
            raise InputError(
                f"{max(self.size, 0):,} bytes are not one or more whole {self.datatype} samples "
                f"of {counted(self.channels, 'channel')}."
                " The file is cut short, or of another type."
            )
        return self.size // self.sample_bytes

    @cached_property
    def fingerprint(self) -> str:
        """Tells recordings apart by their samples, whatever they are named or packed in."""
        digest = hashlib.blake2b(str(self.size).encode(), digest_size=6)
        with self.path.open("rb") as stream:
            for start in range(0, self.size, max(self.size // 16, 1 << 14)):
                stream.seek(self.offset + start)
                digest.update(stream.read(min(1 << 14, self.size - start)))
        return digest.hexdigest()

    def samples(self, start: int, count: int) -> Array:
        """(channels, count) values. Integers are scaled to [-1, 1), as the sigmf library does."""
        check_values((self.channels, count))
        parts = count * self.sample_bytes // self._part.itemsize
        offset = self.offset + start * self.sample_bytes
        values = np.fromfile(self.path, self._part, parts, offset=offset)
        if len(values) < parts:
            raise InputError(f"the file ends before sample {start + count:,}.")
        if self._part.kind != "f" or not self._part.isnative:
            values = as_floats(values)
        if self._part.kind != "f":
            values *= 2.0 ** (1 - 8 * self._part.itemsize)
            values -= self._part.kind == "u"
        if self.datatype[0] == "c":
            values = values.view(np.result_type(values, np.complex64))
        return values.reshape(count, self.channels).T

    def windows(self, start: int, count: int, window: int) -> Iterator[tuple[Array, Array]]:
        """Pieces (n, channels, window) of a stretch of samples, and where each window starts.

        A rest that fills no window is left out, unless it is all there is: then it is padded.
        """
        if count < window:
            check_values((self.channels, window))
            gap = ((0, 0), (0, window - count))
            yield (
                np.pad(self.samples(start, count), gap, constant_values=np.nan)[None],
                np.array([start]),
            )
            return
        step, stop = rows_in_piece((self.channels, window)) * window, start + count - count % window
        for first in range(start, stop, step):
            samples = self.samples(first, min(step, stop - first))
            X = np.ascontiguousarray(samples.reshape(self.channels, -1, window).swapaxes(0, 1))
            yield X, first + window * np.arange(len(X))


def read_raw(request: Request) -> Source:
    path = request.path
    if is_packed(path):
        raise InputError("a raw capture is read in place. Unpack it first.")
    datatype = request.options.datatype or DATATYPES.get(path.suffix.lower())
    if datatype is None and request.trained:
        datatype = request.trained.options.get("datatype")
    if datatype is None:
        raise InputError("give the type of its samples with --datatype: cf32, ci16, ...")
    capture = Capture(path, datatype, path.stat().st_size)
    window = window_for(request) or capture.length
    note_windows(request, capture.length, window)
    pieces = (
        Rows(X, groups=np.full(len(X), capture.fingerprint), ids={"sample_start": starts})
        for X, starts in capture.windows(0, capture.length, window)
    )
    return Source(pieces, "series", window=window)
