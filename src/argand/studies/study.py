"""What a study consists of."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from argand.studies.samples import Samples
from argand.training import History, Recipe

Tables = dict[str, pd.DataFrame]
# `argand.training.train`, with the run's recipe, device and checkpoint filled in.
Trainer = Callable[..., History]


@dataclass(frozen=True)
class Run:
    """One network, trained once."""

    dataset: str
    model: str
    recipe: Recipe
    options: Mapping[str, Any] = field(default_factory=dict)  # the network's arguments
    setting: str = ""  # tells apart the runs that share a data set, a model and a seed

    @property
    def name(self) -> str:
        parts = (self.dataset, self.model, self.setting, f"seed{self.recipe.seed}")
        return "-".join(filter(None, parts))

    def with_recipe(self, **changes: Any) -> "Run":
        return dataclasses.replace(self, recipe=dataclasses.replace(self.recipe, **changes))


@dataclass(frozen=True)
class Study:
    """Runs, how to measure each, and how to sum them up.

    `tabulate` gets one row for each epoch of each run, and gives tables; the first is the main
    one. `headline` picks from them the figures that go at the top level of the JSON.
    """

    name: str
    about: str
    runs: Sequence[Run]  # for one seed
    seeds: int
    measure: Callable[[Run, Samples, Trainer], History]
    tabulate: Callable[[pd.DataFrame], Tables]
    draw: Callable[[Tables], Figure]
    notes: Sequence[str]
    shown: Sequence[str]  # the main table's columns that a terminal has room for
    headline: Callable[[Tables], dict[str, Any]] = lambda tables: {}
    long_runs: bool = False  # these get checkpoints, and any cores that are left over

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(run.dataset for run in self.runs))
