"""The 2-d CosCNet of Xue et al.'s supplement, beside a complex and a real CNN of its size."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from argand.studies.scoring import over_seeds, train_and_score
from argand.studies.study import Run, Study, Tables
from argand.training import Recipe

_COSCNET = {"channels": (16, 32), "kernel_size": 3}
MODELS: dict[str, dict[str, Any]] = {
    "CosCNet": _COSCNET,
    "ComplexCNN": {"sized_like_coscnet": _COSCNET},
    # √2 times ComplexCNN's channels hold about as many real numbers.
    "RealCNN": {"channels": (14, 28), "sized_like_coscnet": _COSCNET},
}
RECIPE = Recipe(epochs=5, batch_size=64, learning_rate=0.01, schedule="cosine", warmup=0.05)


def _tabulate(epochs: pd.DataFrame) -> Tables:
    scores = over_seeds(epochs).drop(columns=["setting", "peak"])
    return {
        "scores": scores.rename(columns={"mean": "accuracy"}),
        "epochs": epochs.drop(columns=["setting", "parameters"]).rename(
            columns={"score": "accuracy"}
        ),
    }


def _draw(tables: Tables) -> Figure:
    sets = list(tables["epochs"].groupby("dataset", sort=False))
    figure = Figure((1 + 3.2 * len(sets), 3.2), layout="constrained")
    for place, (dataset, epochs) in enumerate(sets, 1):
        axes = figure.add_subplot(1, len(sets), place, title=dataset, xlabel="Epoch")
        for model, runs in epochs.groupby("model", sort=False):
            axes.plot(100 * runs.groupby("epoch")["accuracy"].mean(), "o-", label=model)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    figure.axes[0].set_ylabel("Mean test accuracy (%)")
    figure.axes[0].legend()
    return figure


STUDY = Study(
    name="coscnet-images",
    about="Xue et al.'s 2-d CosCNet on images, beside a complex and a real CNN of its size",
    runs=[
        Run(dataset, model, RECIPE, options)
        for dataset in ("mnist", "fashion-mnist", "cifar10")
        for model, options in MODELS.items()
    ],
    seeds=3,
    measure=partial(train_and_score, every_epoch=True),
    tabulate=_tabulate,
    draw=_draw,
    long_runs=True,
    shown=("dataset", "model", "accuracy", "deviation", "epochs", "parameters", "cpu_seconds"),
    notes=("Measured: mean test accuracy over seeds. The supplement gives no figures for images.",),
)
