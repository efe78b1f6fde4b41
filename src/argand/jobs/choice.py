"""`--model auto`: dense or convolutional, from the training rows alone."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from argand.data import Dataset
from argand.data.dataset import Array
from argand.estimators.scaling import Scaling
from argand.jobs import catalog
from argand.jobs.held_out import split, subset
from argand.jobs.options import FitOptions, ModelName
from argand.progress import stage

_NARROW = 12  # columns; with fewer, filters have no room to slide
_TRIAL_ROWS, _FEWEST_TRIAL_ROWS = 600, 20
_CLEAR_LEAD = 1.5  # standard errors by which a trial must overturn the first guess


@dataclass(frozen=True)
class Choice:
    name: ModelName
    reason: str  # completes "chosen because"
    among: int = 1  # the models that the rows' values chose between, which a bound must pay for


def choose(data: Dataset, options: FitOptions) -> Choice:
    """Shapes settle most cases and smoothness many more; the rest get a small trial of both."""
    if options.model != "auto":
        return Choice(options.model, "it was asked for")
    if data.X.ndim > 2:
        return Choice("coscnet", "the rows are " + ("images" if data.X.ndim > 3 else "series"))
    if options.certificate == "pac-bayes":  # whose prior must not depend on the values
        if data.layout == "series" or (data.layout != "table" and data.X.shape[1] >= _NARROW):
            return Choice("coscnet", "the file's shape is that of series")
        return Choice("cosnet", "the file's shape is that of a table")
    if np.isnan(data.X).any():
        return Choice("coscnet", "the series have gaps or differ in length", among=2)
    if data.X.shape[1] < _NARROW:
        return Choice("cosnet", "the rows have too few values for filters")
    sample = subset(
        data, np.random.default_rng(options.seed).permutation(len(data.X))[:_TRIAL_ROWS]
    )
    if _is_smooth(sample.X):
        guess = Choice("coscnet", "neighbouring values move together, as in a signal", among=2)
        if data.layout != "table":
            return guess
    elif data.layout == "series":
        guess = Choice("coscnet", "the rows are series", among=2)
    else:
        guess = Choice("cosnet", "the order of the columns shows no pattern", among=2)
    return _after_trial(guess, sample, options)


def _is_smooth(rows: Array) -> bool:
    """Whether adjacent columns correlate much more than columns in general do."""
    scaling = Scaling.of(rows)
    standard = (rows - scaling.center) / scaling.scale
    shuffled = standard[:, np.random.default_rng(0).permutation(rows.shape[1])]
    adjacent, general = (
        abs((values[:, 1:] * values[:, :-1].conj()).mean(0)).mean()
        for values in (standard, shuffled)
    )
    return bool(1 - adjacent < 0.65 * (1 - general))


def _after_trial(guess: Choice, sample: Dataset, options: FitOptions) -> Choice:
    train, check = split(sample, 1 / 3, options.seed)
    assert train.y is not None and train.task is not None
    if len(train.y) < _FEWEST_TRIAL_ROWS or (train.y == train.y[0]).all():
        return guess
    rival: ModelName = "cosnet" if guess.name == "coscnet" else "coscnet"
    quick = dataclasses.replace(options, effort="fast", epochs=None)
    losses = []
    for name in (guess.name, rival):
        with stage(f"Trying {name} on {len(train.X)} training rows"):
            model = catalog.estimator(name, train.task, quick)
            if name == "cosnet":
                model.set_params(epochs=0)  # its closed-form part alone
            predicted = model.fit(train.X, train.y).predict(check.X)
        if train.task == "classification":
            losses.append((predicted != check.y).astype(float))
        else:
            errors = abs(predicted - check.y).reshape(len(predicted), -1)
            losses.append(np.hypot.reduce(errors / model.loss_clip_, axis=1))
    lead = losses[0] - losses[1]
    if lead.mean() <= _CLEAR_LEAD * lead.std() / np.sqrt(len(lead)):
        return guess
    return Choice(
        rival, f"it beat {guess.name} in a trial on {len(sample.X)} training rows", among=2
    )
