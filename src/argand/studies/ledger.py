"""What a study has finished: one JSON file for each run, in the output folder."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from argand.atomic import atomic_file
from argand.errors import InputError
from argand.studies.study import Run
from argand.training import History, differences, saved_history


@dataclass(frozen=True)
class Outcome:
    history: History
    failure: str | None = None


@dataclass(frozen=True)
class Ledger:
    out: Path
    study: str

    def __post_init__(self) -> None:
        try:
            (self.out / "runs").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to {self.out}: {error.strerror}.") from error
        results = self.out / "results.json"
        if results.exists() and _read(results).get("study") != self.study:
            raise InputError(f"{results} is not from {self.study}. Choose another output folder.")

    def checkpoint(self, run: Run) -> Path:
        return self.out / "runs" / f"{run.name}.safetensors"

    def finished(self, run: Run, fingerprint: str) -> bool:
        return self._entry(run, {"data": fingerprint}) is not None

    def outcome(self, run: Run) -> Outcome:
        """The run's outcome, or the epochs that it has reached."""
        if entry := self._entry(run, {}):
            return Outcome(entry["history"], entry["failure"])
        checkpoint, recipe = self.checkpoint(run), dataclasses.asdict(run.recipe)
        return Outcome(saved_history(checkpoint, recipe) if checkpoint.exists() else [])

    def record(self, run: Run, fingerprint: str, outcome: Outcome) -> None:
        entry = {"settings": self._settings(run) | {"data": fingerprint}, **vars(outcome)}
        with atomic_file(self._path(run)) as scratch:
            scratch.write_text(json.dumps(entry))

    def _path(self, run: Run) -> Path:
        return self.out / "runs" / f"{run.name}.json"

    def _settings(self, run: Run) -> dict[str, Any]:
        settings = {"study": self.study, **dataclasses.asdict(run.recipe), **run.options}
        as_stored: dict[str, Any] = json.loads(json.dumps(settings))
        return as_stored

    def _entry(self, run: Run, data: dict[str, str]) -> dict[str, Any] | None:
        path = self._path(run)
        if not path.exists():
            return None
        entry = _read(path)
        saved = entry.get("settings", {})
        wanted = {"data": saved.get("data")} | self._settings(run) | data
        if changed := differences(saved, wanted):
            raise InputError(
                f"{path} is from other settings: {changed}. "
                "Use the same settings, or choose another output folder."
            )
        return entry


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and run again.") from error
