"""Certifies a saved model on a file of rows that it has not seen."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Group
from rich.text import Text

from argand.bounds import check_delta
from argand.data import ReadOptions
from argand.display import Printable
from argand.estimators import certificate
from argand.jobs.catalog import blaming, rows_for
from argand.jobs.held_out import in_new_groups, unlearned_classes
from argand.jobs.saved import SavedModel, read_labelled
from argand.progress import stage
from argand.report import wording
from argand.report.terminal import labelled, text


@dataclass(frozen=True)
class CertifyResult(Printable):
    """A held-out certificate, and how its file was read."""

    certificate: certificate.Certificate
    grouped: bool
    notes: list[str]

    @property
    def sentences(self) -> tuple[str, str]:
        """What was measured, and what is promised."""
        found = self.certificate
        return (
            wording.measurement(found.rows, found.repeated, found.test_error, found.test_rmse),
            wording.guarantee(found.bound, rate=found.test_rmse is None, grouped=self.grouped),
        )

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values, under the keys that `fit` uses."""
        found = self.certificate
        measure = "test_error" if found.test_rmse is None else "test_rmse"
        return {
            "summary": " ".join(self.sentences),
            **wording.with_reason(measure, getattr(found, measure), "measured", None),
            **wording.certified_fields(found.bound),
            "test_rows": found.rows,
            "repeated_rows": found.repeated,
            "grouped": self.grouped,
            "certificate": found.bound.to_dict(),
            "notes": self.notes,
        }

    def __rich__(self) -> Group:
        found = self.certificate
        rows = [
            wording.measured_row(found.test_error, found.test_rmse),
            *wording.certified_rows(found.bound, rate=found.test_rmse is None),
            *(("Note", note) for note in self.notes),
        ]
        return Group(*(text(line, "bold") for line in self.sentences), Text(), labelled(rows))


def certify(
    folder: str | os.PathLike[str],
    file: str | os.PathLike[str],
    *,
    delta: float = 0.05,
    reading: ReadOptions | None = None,
) -> CertifyResult:
    """Bound the risk of the model in `folder` from the labelled rows of `file`. Nothing is written.

    Rows of a group that the model was trained on are left out.
    """
    check_delta(delta)
    saved, file = SavedModel.load(Path(folder)), Path(file)
    data = read_labelled(file, reading or ReadOptions(), saved.schema)
    data, left_out = in_new_groups(data, saved.groups, file)
    with stage("Certifying"), blaming(file):
        rows = rows_for(saved.model, data.X)
        found = certificate.certify(saved.model, rows, data.y, delta, groups=data.groups)
    notes = [*data.notes, *left_out, *unlearned_classes(saved.model, data)]
    return CertifyResult(found, data.groups is not None, notes)
