"""Xue et al.'s comparison on 12 UCR and 3 UCI sets, at the widths of their supplement's Table 2."""

import math

import pandas as pd
from matplotlib.figure import Figure

from argand.studies.scoring import over_seeds, train_and_score
from argand.studies.study import Run, Study, Tables
from argand.training import Recipe

MODELS = ("CosNet", "CosCNet", "SRFF", "DSKN", "ASKL", "DCN1", "DCN2")

# Training rows, and hidden widths. The first width is also the size of the input.
SETS = {
    "FordA": (3601, (500, 256, 64)),
    "FordB": (3636, (500, 256, 64)),
    "PhalangesOutlinesCorrect": (1800, (80, 80, 64)),
    "Wine": (57, (234, 128, 64)),
    "ECG200": (100, (96, 96, 32)),
    "ECG5000": (500, (140, 64, 32)),
    "Herring": (64, (512, 128, 64)),
    "Ham": (109, (431, 128, 64)),
    "ProximalPhalanxOutlineAgeGroup": (400, (80, 80, 32)),
    "Earthquakes": (322, (512, 128, 32)),
    "DistalPhalanxTW": (400, (80, 80, 32)),
    "Strawberry": (613, (235, 128, 32)),
    "power": (7654, (4, 4, 4)),
    "concrete": (824, (8, 8, 4)),
    "yacht": (246, (6, 6, 3)),
}

# Accuracy on the official splits, from Middlehurst, Schäfer and Bagnall's "Bake off redux".
PEERS = ("MiniRocket", "HIVE-COTE 2")
PUBLISHED = {
    "FordA": (0.94848, 0.95606),
    "FordB": (0.81975, 0.83704),
    "PhalangesOutlinesCorrect": (0.84033, 0.838),
    "Wine": (0.85185, 0.92593),
    "ECG200": (0.91, 0.86),
    "ECG5000": (0.94511, 0.94689),
    "Herring": (0.6875, 0.60938),
    "Ham": (0.71429, 0.72381),
    "ProximalPhalanxOutlineAgeGroup": (0.83415, 0.85366),
    "Earthquakes": (0.72662, 0.7482),
    "DistalPhalanxTW": (0.65468, 0.71942),
    "Strawberry": (0.98378, 0.97838),
}


def _run(dataset: str, model: str) -> Run:
    """The paper gives no recipe. This one is the same rule for every set."""
    rows, widths = SETS[dataset]
    convolutional = model == "CosCNet"
    options = {"channels": (8, 16, 16), "kernel_size": 7} if convolutional else {"widths": widths}
    # Adam moves every frequency by about the rate, so a wide input needs a smaller one.
    rate = 0.03 if convolutional else min(0.4 / widths[0], 0.05)
    recipe = Recipe(
        epochs=math.ceil(1000 * 32 / rows),  # about 1,000 steps
        batch_size=32,
        learning_rate=rate,
        schedule="cosine",
    )
    return Run(dataset, model, recipe, options)


def _tabulate(epochs: pd.DataFrame) -> Tables:
    scores = over_seeds(epochs).drop(columns=["setting", "peak"])
    scores.insert(
        2, "metric", ["accuracy" if d in PUBLISHED else "rmse" for d in scores["dataset"]]
    )
    wide = scores.pivot_table("mean", ["dataset", "metric"], "model", sort=False)
    peers = pd.DataFrame(PUBLISHED, PEERS).T
    comparison = wide.reindex(columns=MODELS).reset_index().join(peers, on="dataset")
    return {"comparison": comparison, "scores": scores}


def _draw(tables: Tables) -> Figure:
    table = tables["comparison"].set_index("dataset")
    figure = Figure((10, 6.5), layout="constrained")
    top, bottom = figure.subplots(2, height_ratios=(4, 1))
    accuracy = 100 * table.loc[table["metric"] == "accuracy", [*MODELS, *PEERS]].astype(float)
    rmse = table.loc[table["metric"] == "rmse", list(MODELS)].astype(float)
    for axes, values in ((top, accuracy), (bottom, rmse.div(rmse.min(axis=1), axis=0))):
        for name, style in zip(
            values, ("o", "s", "v", "^", "d", "<", ">", "k+", "kx"), strict=False
        ):
            label = f"{name} (published)" if name in PEERS else name
            axes.plot(values[name].to_numpy(), list(values.index), style, label=label, alpha=0.8)
        axes.invert_yaxis()
        axes.margins(y=0.6 / max(len(values), 1))
        axes.grid(axis="y", alpha=0.3)
    top.set_xlabel("Mean test accuracy (%)")
    bottom.set_xlabel("Mean test RMSE, as a multiple of the lowest")
    figure.legend(*top.get_legend_handles_labels(), loc="outside right upper")
    return figure


STUDY = Study(
    name="cosnet",
    about="Xue et al.: CosNet, CosCNet and five baselines on 12 UCR and 3 UCI sets",
    runs=[_run(dataset, model) for dataset in SETS for model in MODELS],
    seeds=5,
    measure=train_and_score,
    tabulate=_tabulate,
    draw=_draw,
    shown=("dataset", *MODELS, *PEERS),
    notes=(
        "Measured: mean test accuracy over seeds, or RMSE for power, concrete and yacht.",
        "MiniRocket and HIVE-COTE 2 are published figures (Middlehurst, Schäfer and Bagnall).",
        "scores.csv has the deviation over seeds, the parameters and the time.",
    ),
)
