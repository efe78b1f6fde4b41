"""Downloads into a cache. A file appears there only once it is whole and its checksum holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from argand.errors import InputError, require
from argand.progress import track


@dataclass(frozen=True)
class Download:
    url: str
    md5: str | None = None  # None where neither the makers nor an established loader give one

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def _pooch() -> ModuleType:
    return require("pooch", extra="download", purpose="Downloading data (or pass --data)")


def cache() -> Path:
    """The folder that downloads go to: `ARGAND_CACHE`, or the system's usual place."""
    return Path(os.environ.get("ARGAND_CACHE") or _pooch().os_cache("argand"))


def fetch(downloads: Sequence[Download], folder: str) -> None:
    """Download into `folder` of the cache, from the same folder of `ARGAND_MIRROR` if it is set."""
    pooch, target = _pooch(), cache() / folder
    mirror = os.environ.get("ARGAND_MIRROR", "").rstrip("/")
    for download in track(downloads, f"Downloading {folder}"):
        url = f"{mirror}/{folder}/{download.name}" if mirror else download.url
        try:
            pooch.retrieve(url, download.md5 and f"md5:{download.md5}", download.name, target)
        except (OSError, ValueError) as error:
            cause = "it has the wrong checksum" if "hash" in str(error) else type(error).__name__
            files = ", ".join(d.url for d in downloads if not (target / d.name).exists())
            raise InputError(
                f"Could not download {url} ({cause}). Try again, or put {files} in {target}."
            ) from error
