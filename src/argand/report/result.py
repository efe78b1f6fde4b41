"""What `argand fit` found. Its fields are the keys of results.json."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rich.console import Group
from rich.text import Text

from argand.bounds import Bound
from argand.data.cells import counted
from argand.data.options import Task
from argand.display import Printable
from argand.report import wording
from argand.report.terminal import labelled, text

REPORT = "report.html"
_NO_TEST = "No rows were held out. Give --test FILE to measure it."


@dataclass(frozen=True, kw_only=True)
class FitResult(Printable):
    """A saved model's figures, each with its kind, and how they came about."""

    model: str
    model_reason: str
    task: Task
    description: str | None
    train: str
    train_rows: int
    row_shape: list[int]
    complex: bool
    classes: int | None
    grouped: bool  # whether the certificate counts groups of rows
    test: str | None  # None where rows were set aside, or none were held out
    test_rows: int
    repeated_rows: int  # of those, the ones that repeat a training row or each other
    test_error: float | None  # of what `predict` gives; measured, like the next two
    test_rmse: float | None
    randomized: bool  # whether the certificate is about the randomised predictor
    randomized_test_error: float | None
    certificate: Bound  # the one that was asked for; never the least of `bounds`
    bounds: list[Bound]  # the certificate, then the others, each at its own δ
    analysis: dict[str, Any] | None
    analysis_reason: str | None
    notes: list[str]
    seed: int
    run: str  # a fingerprint of the data and the options
    folder: Path  # not in the JSON, since a folder can be moved

    @property
    def risk_bound(self) -> float | None:
        return self.certificate.value

    @property
    def is_rate(self) -> bool:
        return self.task == "classification"

    @property
    def complexity(self) -> dict[str, Any]:
        """The spectral complexity's value, its kind, and the reason if it has no value."""
        if self.analysis is None:
            absent = {"value": None, "log10": None, "reason": self.analysis_reason}
            return absent | {"kind": "certified"}
        return dict(self.analysis["spectral_complexity"])

    @property
    def sentences(self) -> tuple[str, str]:
        """What was measured, and what is promised."""
        measured = f"The model learned from {counted(self.train_rows, 'row')}, with none held out."
        if self.test_rows:
            measured = wording.measurement(
                self.test_rows, self.repeated_rows, self.test_error, self.test_rmse
            )
        return measured, wording.guarantee(
            self.certificate, rate=self.is_rate, randomized=self.randomized, grouped=self.grouped
        )

    @property
    def facts(self) -> list[tuple[str, str]]:
        """The data, the task and the model, in words."""
        row = " × ".join(f"{size:,}" for size in self.row_shape) + " complex" * self.complex
        held_out = f"{counted(self.test_rows, 'row')}, set aside at random before fitting"
        if self.test:
            held_out = f"{self.test}: {counted(self.test_rows, 'row')}"
        return [
            ("Training", f"{self.train}: {counted(self.train_rows, 'row')} of {row} values"),
            ("Held out", held_out if self.test_rows else "nothing"),
            (
                "Task",
                f"{self.task}, " + (f"{self.classes:,} classes" if self.is_rate else "a quantity"),
            ),
            ("Model", f"{self.model}, because {self.model_reason}"),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values, the headline first. An absent figure has its reason beside it."""
        measure = "test_error" if self.is_rate else "test_rmse"
        headline = {
            "summary": " ".join(self.sentences),
            "model": self.model,
            **wording.with_reason(measure, getattr(self, measure), "measured", _NO_TEST),
            **wording.certified_fields(self.certificate),
            **wording.with_reason(
                "spectral_complexity",
                *(self.complexity[key] for key in ("value", "kind", "reason")),
            ),
        }
        unused = {"folder", "test_error", "test_rmse"}
        if not self.randomized or not self.test_rows:
            unused.add("randomized_test_error")
        fields = {name: value for name, value in vars(self).items() if name not in unused}
        bounds = [bound.to_dict() for bound in self.bounds]
        return headline | fields | {"certificate": self.certificate.to_dict(), "bounds": bounds}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any], folder: Path) -> Self:
        """Undo `to_dict`, for the results in `folder`."""
        fields: dict[str, Any] = {
            field.name: saved.get(field.name) for field in dataclasses.fields(cls)
        }
        fields["certificate"] = Bound.from_dict(saved["certificate"])
        fields["bounds"] = [Bound.from_dict(bound) for bound in saved["bounds"]]
        fields["folder"] = folder
        return cls(**fields)

    def __rich__(self) -> Group:
        rows = self.facts
        if self.test_rows:
            rows.append(wording.measured_row(self.test_error, self.test_rmse))
        if self.randomized_test_error is not None:
            error = wording.percent(self.randomized_test_error)
            rows.append(("", f"{error} for the randomised predictor (measured)"))
        rows += wording.certified_rows(self.certificate, rate=self.is_rate)
        if self.randomized:
            plain = wording.risk(self.bounds[1].value, rate=True)
            rows.append(
                (
                    "Predictor",
                    f"`argand predict --randomized` runs the certified one. "
                    f"For plain `argand predict` the bound is {plain}.",
                )
            )
        figure = self.complexity
        size = f"{wording.figure(figure)} ({figure['kind']})"
        rows.append(
            (
                "Spectral complexity",
                f"none: {figure['reason']}"
                if figure["log10"] is None and figure["value"] is None
                else size,
            )
        )
        rows += [("Note", note) for note in self.notes]
        lead = [text(line, "bold") for line in (self.description, *self.sentences) if line]
        saved = text(f"Saved in {self.folder}. The report is {self.folder / REPORT}")
        saved.no_wrap, saved.overflow = True, "ignore"  # so that the path can be copied
        return Group(*lead, Text(), labelled(rows), Text(), saved)
