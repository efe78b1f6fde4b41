"""Chen et al.'s Figure 1 and Table 1: the generalisation gap beside the product of norms."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn import functional as F

import argand.analysis
from argand.bounds import LayerNorms, Network, published, spectral_complexity
from argand.studies.correlation import correlations
from argand.studies.networks import build
from argand.studies.samples import Samples
from argand.studies.scoring import Stopwatch
from argand.studies.study import Run, Study, Tables, Trainer
from argand.training import History, Recipe, batches_of, outputs

# Training error is measured on this many fixed rows; all of them would cost a third more time.
PROBE_ROWS = 10_000
LOSS_BOUND = math.sqrt(2)  # of the distance from a softmax to a one-hot label

# The paper's Table 1: Spearman's ρ and p.
PUBLISHED = {
    "mnist": (0.99, 9.044e-142),
    "fashion-mnist": (0.99, 3.703e-142),
    "cifar10": (0.99, 3.703e-228),
    "cifar100": (0.80, 4.124e-23),
    "tiny-imagenet": (0.99, 4.060e-125),
    "imdb": (0.99, 6.118e-194),
}

# The paper's Appendix E.
_CONSTANT = Recipe(epochs=100, batch_size=128, optimizer="sgd", learning_rate=0.01, momentum=0.9)
_STEPPED = replace(_CONSTANT, schedule="step", decay=0.2, decay_every=40)
RUNS = (
    Run("mnist", "ComplexCNN", replace(_CONSTANT, batch_size=1024)),
    Run("fashion-mnist", "ComplexCNN", replace(_CONSTANT, batch_size=1024)),
    Run("cifar10", "ComplexCNN", _CONSTANT),
    Run("cifar100", "ComplexCNN", _CONSTANT),
    Run("tiny-imagenet", "ComplexCNN", _STEPPED, {"stages": ((10,), (20, 20))}),
    Run("imdb", "ComplexMLP", replace(_STEPPED, batch_size=512)),
)


def _measure(run: Run, samples: Samples, trainer: Trainer) -> History:
    network = build(run.model, samples.x.shape[1:], samples.outputs, run.options)
    n = len(samples.y)
    probe = np.sort(np.random.default_rng(0).permutation(n)[:PROBE_ROWS])
    sides = {
        "train": (samples.x[probe], samples.y[probe]),
        "test": (samples.test_x, samples.test_y),
    }
    data_norm = math.sqrt(sum(x.square().sum().item() for x in batches_of(samples.x, 256)))
    example = next(batches_of(samples.x, 2))
    theorem = published.sequential_bound if run.dataset == "imdb" else published.iid_bound
    watch = Stopwatch()

    def on_epoch(epoch: int) -> dict[str, float]:
        record = {"training_seconds": watch.lap()}
        for side, (x, y) in sides.items():
            record |= {f"{side}_{k}": v for k, v in _losses(outputs(network, x), y).items()}
        record["scoring_seconds"] = watch.lap()

        analysis = argand.analysis.analyze(network, example.to(next(network.parameters()).device))
        # As in the paper, each activation and pool counts as 1-Lipschitz, and biases are left out.
        layers = [LayerNorms(layer.norm.lower, layer.norm_2_1) for layer in analysis.layers]
        facts = Network(layers, data_norm=data_norm, n=n, width=analysis.width)
        for depth, layer in enumerate(layers, 1):
            record |= {f"s{depth}": layer.spectral, f"b{depth}": layer.rows}
        return record | {
            "norm_product": math.prod(layer.spectral for layer in layers),
            "norm_product_upper": analysis.spectral_norm_product,
            "spectral_complexity": spectral_complexity(layers),
            "bound": theorem(facts, record["train_distance"], LOSS_BOUND).value or math.inf,
            "norms_seconds": watch.lap(),
        }

    return trainer(network, samples.x, samples.y, F.cross_entropy, on_epoch=on_epoch)


def _losses(logits: Tensor, labels: Tensor) -> dict[str, float]:
    misses = logits.softmax(1) - F.one_hot(labels, logits.shape[1])
    return {
        "error": (logits.argmax(1) != labels).double().mean().item(),
        "loss": F.cross_entropy(logits, labels).item(),
        "distance": torch.linalg.vector_norm(misses, dim=1).mean().item(),  # the theorems' loss
    }


def _tabulate(epochs: pd.DataFrame) -> Tables:
    epochs = epochs.drop(columns="setting").assign(
        # Rounded, so that equal counts of errors tie in rank.
        gap=(epochs["test_error"] - epochs["train_error"]).round(12),
        loss_gap=epochs["test_loss"] - epochs["train_loss"],
    )
    final = ["train_error", "test_error", "norm_product", "spectral_complexity", "bound"]
    rows = []
    for (dataset, seed), run in epochs.groupby(["dataset", "seed"], sort=False):
        loss_figures = correlations(run["norm_product"], run["loss_gap"])
        rows.append(
            {"dataset": dataset, "seed": seed, "epochs": len(run)}
            | dict(zip(("published_rho", "published_p"), PUBLISHED[dataset], strict=True))
            | correlations(run["norm_product"], run["gap"])
            | {f"loss_{name}": value for name, value in loss_figures.items()}
            | run[final].iloc[-1].to_dict()
        )
    return {"correlations": pd.DataFrame(rows), "epochs": epochs}


def _draw(tables: Tables) -> Figure:
    sets = list(tables["epochs"].groupby("dataset", sort=False))
    columns = min(len(sets), 3)
    rows = math.ceil(len(sets) / columns)
    figure = Figure((max(4 * columns, 6), 2.9 * rows + 0.4), layout="constrained")
    for place, (dataset, epochs) in enumerate(sets, 1):
        left = figure.add_subplot(rows, columns, place, title=dataset, xlabel="Epoch")
        right = left.twinx()
        left.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        left.set_ylabel("Test − training error (%)", color="C0")
        right.set_ylabel("Product of operator norms", color="C3")
        for _, run in epochs.groupby("seed"):
            left.plot(run["epoch"], 100 * run["gap"], "C0.-", markersize=2)
            right.plot(run["epoch"], run["norm_product"], "C3.-", markersize=2)
    return figure


STUDY = Study(
    name="spectral-complexity",
    about="Chen et al., Figure 1 and Table 1: does the gap follow the product of norms?",
    runs=RUNS,
    seeds=1,
    measure=_measure,
    tabulate=_tabulate,
    draw=_draw,
    long_runs=True,
    shown=(
        *("dataset", "epochs", "published_rho", "rho", "p"),
        *("changes_rho", "detrended_rho", "test_error", "bound"),
    ),
    notes=(
        "Measured: rho and p are Spearman's, between the product of norms and test minus training "
        "error. Like the paper's, p treats epochs as independent, and they are not.",
        "changes_rho is for the changes from epoch to epoch; detrended_rho takes their trend out.",
        "As published: the bound and the spectral complexity. The theorems do not cover these "
        "networks. A bound above √2 is vacuous.",
        f"Training error is measured on a fixed {PROBE_ROWS:,} of the training rows.",
    ),
)
