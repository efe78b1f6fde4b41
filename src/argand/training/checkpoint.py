"""A training run's state in one safetensors file, replaced atomically."""

import glob
import hashlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from argand.atomic import atomic_file
from argand.errors import InputError
from argand.training.batches import Rows
from argand.training.optimizer import real_view

History: TypeAlias = list[dict[str, float]]

FORMAT = "argand-checkpoint-1"
_WORK_PER_WRITE = 50  # so that writing takes at most 2% of a run


def digest(*arrays: Rows) -> str:
    """A fingerprint of the arrays' shapes, types and values."""
    sha = hashlib.sha256()
    for array in arrays:
        sha.update(f"{tuple(array.shape)} {array.dtype}".encode())
        if isinstance(array, Tensor):
            parts = array.detach().split(4096)  # a strided array is copied one part at a time
        else:
            parts = tuple(map(torch.from_numpy, (array.data, array.indices, array.indptr)))
        for part in parts:
            sha.update(real_view(part).cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return sha.hexdigest()[:16]


def differences(saved: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """Name each setting that differs; empty if none does."""
    return "; ".join(
        f"{name} was {saved.get(name)!r} and is now {wanted.get(name)!r}"
        for name in {**saved, **wanted}
        if saved.get(name) != wanted.get(name)
    )


def _metadata(path: Path) -> dict[str, str]:
    try:
        with safe_open(path, "pt") as file:
            metadata: dict[str, str] = file.metadata() or {}
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it to start again.") from error
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path} is not a checkpoint in the format {FORMAT}.")
    return metadata


def saved_history(path: Path, settings: Mapping[str, object] | None = None) -> History:
    """The record of each epoch that a checkpoint has reached, if it has the given `settings`."""
    metadata = _metadata(path)
    saved = json.loads(metadata["settings"])
    if changed := differences(saved, saved | json.loads(json.dumps(settings or {}, default=str))):
        raise InputError(
            f"{path} is from a different run: {changed}. "
            "Use the same settings and data, or start afresh without resuming."
        )
    history: History = json.loads(metadata["history"])
    return history


class Checkpoint:
    """The checkpoint of a run with the given settings."""

    def __init__(self, path: Path, settings: Mapping[str, object]) -> None:
        self.path = path
        self._settings = settings
        self._next_write = 0.0

    def load(self, tensors: Mapping[str, Tensor]) -> History:
        """Fill `tensors` in place, and give the history up to that point."""
        history = saved_history(self.path, self._settings)
        stored = load_file(self.path)
        for name, tensor in tensors.items():
            real_view(tensor).copy_(stored[name])
        return history

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next_write

    def save(self, tensors: Mapping[str, Tensor], history: History) -> None:
        start = time.monotonic()
        if not self._next_write:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            for left_by_a_kill in self.path.parent.glob(
                f".partial-*-{glob.escape(self.path.name)}"
            ):
                left_by_a_kill.unlink(missing_ok=True)
        # Copies, since safetensors refuses tied weights and strided ones.
        copies = {
            name: real_view(tensor).to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, tensor in tensors.items()
        }
        metadata = {
            "format": FORMAT,
            "settings": json.dumps(self._settings, default=str),
            "history": json.dumps(history),
        }
        with atomic_file(self.path) as scratch:
            save_file(copies, scratch, metadata)
        self._next_write = start + min(_WORK_PER_WRITE * (time.monotonic() - start), 60)
