"""Table 3 of Xue et al.'s supplement: ECG200 under three learning rates and three initial sizes."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from argand.studies.scoring import over_seeds, train_and_score
from argand.studies.study import Run, Study, Tables
from argand.training import Recipe

MODELS = ("SRFF", "DSKN", "DCN1", "DCN2", "ASKL", "CosNet")
WIDTHS = (96, 96, 32)

# (learning rate, p): each model's accuracy in percent.
PUBLISHED = {
    (0.1, 1.0): (64.00, 60.85, 90.30, 83.15, 61.00, 86.05),
    (0.1, 0.1): (85.55, 61.50, 90.30, 83.15, 80.20, 85.85),
    (0.1, 0.01): (78.25, 62.80, 90.30, 83.15, 74.10, 85.05),
    (0.01, 1.0): (52.60, 64.00, 88.10, 84.05, 75.00, 90.05),
    (0.01, 0.1): (85.40, 67.95, 88.10, 84.05, 89.75, 91.30),
    (0.01, 0.01): (73.40, 77.80, 88.10, 84.05, 87.53, 90.10),
    (0.001, 1.0): (50.85, 62.75, 80.35, 79.25, 72.55, 89.25),
    (0.001, 0.1): (83.50, 73.00, 80.35, 79.25, 90.90, 90.25),
    (0.001, 0.01): (64.00, 84.40, 80.35, 79.25, 88.90, 90.45),
}


def _run(model: str, rate: float, p: float, reading: str = "") -> Run:
    recipe = Recipe(epochs=100, batch_size=32, learning_rate=rate)
    if model.startswith("DCN"):  # it has its own initialisation, so one run serves every p
        return Run("ECG200", model, recipe, {"widths": WIDTHS}, f"lr{rate:g}")
    options: dict[str, dict[str, Any]] = {
        "": {"deviation": p},
        "unit-gain": {"deviation": p, "normalize": False},  # no 1/√fan-in on the phase layers
        "p-on-phases": {"phase_deviation": p},  # Ω starts at its default size whatever p is
    }
    setting = f"{reading}-lr{rate:g}-p{p:g}".lstrip("-")
    return Run("ECG200", model, recipe, {"widths": WIDTHS} | options[reading], setting)


# The paper leaves CosNet open to more than one reading. The two others show how much that matters.
_COLUMNS = [*((model, "") for model in MODELS), ("CosNet", "unit-gain"), ("CosNet", "p-on-phases")]
_CELLS = [
    (model, reading, rate, p, _run(model, rate, p, reading))
    for rate, p in PUBLISHED
    for model, reading in _COLUMNS
]


def _tabulate(epochs: pd.DataFrame) -> Tables:
    cells = pd.DataFrame(
        {"model": model, "reading": reading, "learning_rate": rate, "p": p, "setting": run.setting}
        | {"published": round(PUBLISHED[rate, p][MODELS.index(model)] / 100, 4)}
        for model, reading, rate, p, run in _CELLS
    )
    grid = cells.merge(over_seeds(epochs)).drop(columns=["dataset", "setting"])
    grid = grid.rename(columns={"mean": "accuracy", "peak": "best_epoch_accuracy"})
    columns = grid.groupby(["model", "reading"], sort=False)
    chosen = ["model", "reading", "learning_rate", "p", "accuracy", "deviation"]
    best = grid.loc[columns["accuracy"].idxmax(), chosen].assign(
        best_epoch_accuracy=columns["best_epoch_accuracy"].max().to_numpy(),
        published=columns["published"].max().to_numpy(),
    )
    best.loc[best["model"].str.startswith("DCN"), "p"] = None
    return {"best": best, "grid": grid}


def _headline(tables: Tables) -> dict[str, Any]:
    best = tables["best"].query("reading == ''")
    return {"best_accuracy": best.set_index("model")["accuracy"].to_dict()}


def _draw(tables: Tables) -> Figure:
    figure = Figure((11, 5.2), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True)
    columns = tables["grid"].groupby(["model", "reading"], sort=False)
    for axes, (names, rows) in zip(panels.flat, columns, strict=False):
        labels = [f"{row.learning_rate:g}, {row.p:g}" for row in rows.itertuples()]
        spread = 100 * rows["deviation"].astype(float).fillna(0)
        axes.errorbar(
            labels, 100 * rows["accuracy"], spread, fmt="o", label="measured, ± deviation"
        )
        axes.plot(labels, 100 * rows["published"], "kx", label="published")
        axes.set_title(", ".join(filter(None, names)))
        axes.tick_params("x", rotation=90)
    figure.supxlabel("Learning rate, p")
    figure.supylabel("Test accuracy on ECG200 (%)")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


STUDY = Study(
    name="ecg200-grid",
    about="Xue et al., Table 3: six models on ECG200 under nine settings",
    runs=list({run.name: run for *_, run in _CELLS}.values()),
    seeds=20,
    measure=partial(train_and_score, every_epoch=True),
    tabulate=_tabulate,
    draw=_draw,
    headline=_headline,
    shown=(
        "model",
        "reading",
        "learning_rate",
        "p",
        "accuracy",
        "deviation",
        "best_epoch_accuracy",
        "published",
    ),
    notes=(
        "Measured: mean test accuracy over seeds after the last epoch. p is a standard deviation.",
        "As in the paper, each model's best setting is picked on the test rows, which flatters it.",
        "best_epoch_accuracy also picks each run's epoch on the test rows, which flatters it more.",
        "Other readings of CosNet: unit-gain has no 1/√fan-in; p-on-phases leaves Ω out of p.",
    ),
)
