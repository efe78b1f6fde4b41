"""A study's tables: printed, and written as JSON, CSV and a figure."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from argand.atomic import atomic_file
from argand.display import Printable
from argand.errors import InputError
from argand.studies.ledger import Outcome
from argand.studies.study import Run, Study, Tables

_MOST_NAMED = 12


@dataclass(frozen=True)
class StudyResult(Printable):
    study: Study
    tables: Tables
    cuts: Sequence[str]  # each way in which what was run falls short of the whole study

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values: a figure that is absent or undefined is None."""
        tables = {
            name: table.astype(object).where(table.notna(), None).to_dict("records")
            for name, table in self.tables.items()
        }
        return {
            "study": self.study.name,
            "cuts": list(self.cuts),
            **self.study.headline(self.tables),
            "notes": list(self.study.notes),
            "tables": tables,
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def write(self, out: Path) -> None:
        """Write `results.json`, a CSV file for each table, and `figure.png`."""
        with atomic_file(out / "results.json") as scratch:
            scratch.write_text(self.to_json() + "\n")
        for name, table in self.tables.items():
            with atomic_file(out / f"{name}.csv") as scratch:
                table.to_csv(scratch, index=False)
        with atomic_file(out / "figure.png") as scratch:
            self.study.draw(self.tables).savefig(scratch, dpi=100)

    def __rich__(self) -> RenderableType:
        main = next(iter(self.tables.values()))[list(self.study.shown)]
        table = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False)
        for name, column in main.items():
            header = name.replace("_", "\n").replace(" ", "\n")
            if pd.api.types.is_string_dtype(column):
                table.add_column(header, overflow="fold")
            else:
                table.add_column(header, justify="right", no_wrap=True)
        for row in main.itertuples(index=False):
            table.add_row(*map(_cell, row))
        lines = ["", *self.study.notes, *(f"Cut. {cut}" for cut in self.cuts)]
        return Group(Text(self.study.about, "bold"), table, *map(Text, lines))


def _cell(value: object) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def summarise(
    study: Study, outcomes: Sequence[tuple[Run, Outcome]], cuts: Sequence[str]
) -> StudyResult:
    """Tabulate the epochs of all runs, and add a cut for each run that did not reach its end."""
    rows, short = [], []
    for run, outcome in outcomes:
        labels = {"dataset": run.dataset, "model": run.model, "setting": run.setting}
        rows += [labels | {"seed": run.recipe.seed} | record for record in outcome.history]
        reached = f"reached epoch {len(outcome.history)} of {run.recipe.epochs}."
        if len(outcome.history) < run.recipe.epochs:
            short.append(f"{run.name}: {outcome.failure or reached}")
    if len(short) > _MOST_NAMED:
        short[_MOST_NAMED:] = [f"{len(short) - _MOST_NAMED} more runs did not reach their end."]
    if not rows:
        raise InputError("\n".join([f"{study.name} has no results.", *short]))
    tables = study.tabulate(pd.DataFrame(rows))
    finite = {k: table.replace([float("inf"), -float("inf")], None) for k, table in tables.items()}
    return StudyResult(study, finite, [*cuts, *short])
