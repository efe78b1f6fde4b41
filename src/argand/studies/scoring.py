"""Training a network and scoring it on the test rows, as all of Xue et al.'s studies do."""

import time

import pandas as pd
from torch.nn import functional as F

from argand.models import ASKL
from argand.studies.networks import build, parameter_count
from argand.studies.samples import Samples
from argand.studies.study import Run, Trainer
from argand.training import History, outputs


class Stopwatch:
    """CPU time, which other work on the machine leaves nearly unchanged."""

    def __init__(self) -> None:
        self._last = time.process_time()

    def lap(self) -> float:
        before, self._last = self._last, time.process_time()
        return self._last - before


def train_and_score(
    run: Run, samples: Samples, trainer: Trainer, *, every_epoch: bool = False
) -> History:
    """Record each epoch's time, and the test accuracy or RMSE after the last or after every one."""
    targets = samples.y
    if samples.regression:
        samples = samples.split(run.recipe.seed)
        mean, deviation = samples.y.mean(), samples.y.std()
        targets = (samples.y - mean) / deviation
    network = build(run.model, samples.x.shape[1:], samples.outputs, run.options)
    parameters, watch = parameter_count(network), Stopwatch()

    def on_epoch(epoch: int) -> dict[str, float]:
        record = {"cpu_seconds": watch.lap()}
        if every_epoch or epoch == run.recipe.epochs:
            predicted = outputs(network, samples.test_x)
            if samples.regression:
                score = F.mse_loss(predicted * deviation + mean, samples.test_y).sqrt()
            else:
                score = (predicted.argmax(1) == samples.test_y).double().mean()
            record |= {"score": score.item(), "parameters": parameters}
            watch.lap()
        return record

    loss = F.mse_loss if samples.regression else F.cross_entropy
    penalty = network.penalty if isinstance(network, ASKL) else None
    return trainer(network, samples.x, targets, loss, penalty=penalty, on_epoch=on_epoch)


def over_seeds(epochs: pd.DataFrame) -> pd.DataFrame:
    """The mean and deviation of each setting's last score, and of its best one as `peak`."""
    setting = ["dataset", "model", "setting"]
    runs = epochs.groupby([*setting, "seed"], sort=False).agg(
        score=("score", "last"),
        peak=("score", "max"),
        epochs=("epoch", "max"),
        parameters=("parameters", "last"),
        cpu_seconds=("cpu_seconds", "sum"),
    )
    table = runs.groupby(setting, sort=False).agg(
        mean=("score", "mean"),
        deviation=("score", "std"),
        peak=("peak", "mean"),
        seeds=("score", "size"),
        epochs=("epochs", "min"),
        parameters=("parameters", "last"),
        cpu_seconds=("cpu_seconds", "median"),
    )
    return table.astype({"parameters": int}).reset_index()
