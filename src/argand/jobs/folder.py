"""The folder that holds a model, its results and its report, which change together."""

import json
import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from argand.atomic import atomic_file
from argand.errors import InputError
from argand.estimators.storage import MANIFEST, save
from argand.report.result import REPORT

RESULTS, CHECKPOINT = "results.json", "checkpoint.safetensors"
OUTPUTS = (MANIFEST, RESULTS, REPORT)


def check_writable(folder: Path) -> None:
    """Refuse, before any work is done, a folder that the results could not be written into."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: this is a file, and --out needs a folder.")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot write here ({error.strerror}).") from error


def check_vacant(folder: Path, *names: str) -> None:
    """Refuse a folder that holds a file with one of these `names`."""
    for name in names:
        if (folder / name).exists():
            advice = "Pass --resume to carry on with that run, or" if name == CHECKPOINT else "Pass"
            raise InputError(
                f"{folder}: this folder already holds {name}. "
                f"{advice} --overwrite to replace it, or choose another --out."
            )


def finished_results(folder: Path, run: str) -> dict[str, Any] | None:
    """The folder's results, if the run with this fingerprint wrote them."""
    try:
        results: dict[str, Any] = json.loads((folder / RESULTS).read_bytes())
        return results if results["run"] == run and (folder / MANIFEST).exists() else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def write(folder: Path, model: Any, texts: Mapping[str, str]) -> None:
    """Replace the folder's model and these text files: all of them, or none.

    Every byte is on the disk before the first rename, and only renames follow it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with _uninterrupted(), ExitStack() as renames:
        for name, text in texts.items():
            with renames.enter_context(atomic_file(folder / name)).open("wb") as scratch:
                scratch.write(text.encode(errors="backslashreplace"))
                scratch.flush()
                os.fsync(scratch.fileno())
        save(model, folder, overwrite=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and a request to terminate until the block is done."""
    held: list[int] = []
    with ExitStack() as handlers:
        # Only the main thread is interrupted, and only it may set handlers.
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                previous = signal.signal(number, lambda caught, _: held.append(caught))
                handlers.callback(signal.signal, number, previous)
        yield
    for caught in held:
        signal.raise_signal(caught)
