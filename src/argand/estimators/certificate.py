"""A certified bound on a fitted model's risk, from rows that played no part in fitting it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.console import Group
from rich.text import Text

from argand.bounds import Bound, bounded_mean_bound, check_delta, clopper_pearson
from argand.bounds.evidence import group_numbers
from argand.display import Printable
from argand.errors import InputError
from argand.estimators.distances import distances
from argand.estimators.subject import Subject, subject_of
from argand.estimators.validation import Array, check_lengths, check_quantities, label_column


@dataclass(frozen=True)
class Certificate(Printable):
    """What held-out rows show about a model."""

    bound: Bound  # certified: on the error rate, or on the clipped loss of a regressor
    rows: int
    repeated: int  # rows that repeat a training row or an earlier held-out row
    test_error: float | None  # measured: the fraction of rows that a classifier got wrong
    test_rmse: float | None  # measured, for a regressor: the root mean of ‖prediction − y‖₂²
    predictions: Array

    @property
    def risk_bound(self) -> float:
        """The true risk is at most this, with probability 1 − `delta`."""
        assert self.bound.value is not None
        return self.bound.value

    @property
    def delta(self) -> float:
        assert self.bound.delta is not None
        return self.bound.delta

    def __rich__(self) -> Group:
        measured = (
            f"RMSE {self.test_rmse:.4g}"
            if self.test_error is None
            else f"error {self.test_error:.2%}"
        )
        return Group(Text(f"Held-out {measured} on {self.rows:,} rows (measured)"), self.bound)


def certify(
    model: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    *,
    groups: Any = None,
    clip: float | None = None,
    training_rows: Any = None,
) -> Certificate:
    """Bound the risk of `model`, with probability 1 − `delta`, from the held-out rows `X`, `y`.

    A classifier gets the exact one-sided Clopper–Pearson bound on its error rate. A regressor gets
    a bound on the mean of min(‖prediction − y‖₂, `clip`). The default `clip` is the deviation of
    the training targets; one that you pass must not depend on the held-out rows.

    Rows with the same value in `groups`, such as windows of one recording, count as one sample.
    No group may have had rows in training.

    `model` is an argand estimator, alone or at the end of a `Pipeline` or a search. Any other
    estimator or torch module needs its `training_rows`, so that repeats of them are recognised; a
    torch module is taken for a regressor if `clip` is given, and otherwise must give logits.
    A pipeline needs them too if a step, such as `TargetEncoder`, treats training rows differently.
    """
    check_delta(delta)
    subject = subject_of(model, X, training_rows, regression=clip is not None)
    check_lengths(subject.predictions, y)
    if subject.classes is None:
        clip = subject.loss_clip if clip is None else clip
        if clip is None or not 0 < clip < math.inf:
            raise InputError("A regression certificate needs clip=, a positive level for the loss.")
        misses = distances(check_quantities(y), subject.predictions)
        losses, trivial = np.fmin(misses / clip, 1.0), clip
        error, rmse = None, float(np.hypot.reduce(misses) / math.sqrt(len(misses)))
        about = f"the mean of min(|prediction − target|, {clip:.4g})"
    else:
        losses, trivial = _mistakes(subject, y), 1 - 1 / len(subject.classes)
        error, rmse, clip = float(losses.mean()), None, 1.0
        about = "the error rate"
    units = group_numbers(groups, len(losses))
    exact = subject.classes is not None and units.max() + 1 == subject.fresh.sum() == len(losses)

    # Repeats may be honest draws from a discrete distribution, or leaks and copies. The mean over
    # all rows is right in the first case, and that over fresh rows in the second. So the bound
    # takes the worse mean, and counts only the fresh rows as evidence.
    fresh = subject.fresh
    samples = len(np.unique(units[fresh]))
    value = mean = 1.0
    if samples:
        mean = max(_mean_loss(losses, units), _mean_loss(losses[fresh], units[fresh]))
        if exact:
            value = clopper_pearson(round(mean * samples), samples, delta)
        else:
            value = bounded_mean_bound(mean, samples, delta)
    repeated = int((~fresh).sum())
    reason = None
    if not fresh.any():
        reason = "Every held-out row repeats a training row, so these rows certify nothing."
    elif repeated:
        reason = (
            f"{repeated:,} of the {len(losses):,} held-out rows repeat a training row or each "
            "other. They add no evidence, and count only where they raise the loss."
        )
    independent, unit = ("Rows", "rows") if groups is None else ("Groups of rows", "groups")
    bound = Bound(
        name="Held-out bound (Clopper–Pearson)" if exact else "Held-out bound (Chernoff–Hoeffding)",
        kind="certified",
        value=value * clip,
        trivial=trivial,
        delta=delta,
        about=f"{about} of this model on {'new rows' if groups is None else 'a new group'}",
        assumptions=(
            f"{independent} are independent, from the distribution that the model will meet.",
            f"The held-out {unit} played no part in fitting, scaling or choosing the model.",
        ),
        terms={"independent samples": samples, "mean loss": mean * clip},
        reason=reason,
    )
    return Certificate(bound, len(losses), repeated, error, rmse, subject.predictions)


def _mean_loss(losses: Array, units: Array) -> float:
    """The mean over independent units of each one's mean loss."""
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    return min(float(np.mean(np.bincount(unit, losses) / sizes)), 1.0)


def _mistakes(subject: Subject, y: Any) -> Array:
    labels = label_column(y).astype(object)
    assert subject.classes is not None
    known = subject.classes.tolist()
    if not set(known) & set(labels):
        raise InputError(
            f"No held-out label is a class of the model: {labels[0]!r} is unlike {known[0]!r}."
        )
    return np.asarray(subject.predictions.astype(object) != labels, dtype=np.float64)
