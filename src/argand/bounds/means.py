"""Upper confidence bounds on the mean of a bounded loss."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainccinv

from argand.errors import InputError


def check_delta(delta: float) -> None:
    """Refuse a failure probability outside (0, 1)."""
    if not 0 < delta < 1:
        raise InputError(
            f"delta is the probability that the bound fails, so it lies strictly between 0 and 1 "
            f"(0.05 gives 95% confidence); got {delta}."
        )


def check_count(n: float) -> None:
    """Refuse a sample with no rows."""
    if not 1 <= n < math.inf:
        raise InputError(f"A bound needs at least one row; got n = {n}.")


def check_positive(**numbers: float) -> None:
    """Refuse any of the named numbers that is not positive and finite."""
    for name, number in numbers.items():
        if not 0 < number < math.inf:
            raise InputError(f"{name} must be positive and finite; got {number}.")


def checked_losses(losses: ArrayLike) -> NDArray[np.float64]:
    """`losses` as an array, refusing one that is negative or NaN."""
    losses = np.asarray(losses, dtype=float)
    if (bad := np.flatnonzero(~(losses >= 0))).size:
        raise InputError(f"A loss is 0 or more, but loss {bad[0] + 1} is {losses.flat[bad[0]]}.")
    return losses


def clopper_pearson(errors: int, n: int, delta: float = 0.05) -> float:
    """The exact one-sided bound on an error rate, from `errors` mistakes in `n` independent rows.

    It is the rate p at which P(Binomial(n, p) ≤ errors) = δ.

    >>> round(clopper_pearson(10, 100), 3)
    0.164
    """
    check_delta(delta)
    check_count(n)
    if not 0 <= errors <= n or errors != int(errors):
        raise InputError(f"errors is a count from 0 to n = {n}; got {errors}.")
    return 1.0 if errors == n else float(betainccinv(errors + 1, n - errors, delta))


def bounded_mean_bound(mean: float, n: int, delta: float = 0.05) -> float:
    """Bound the expectation of `mean`, an average of `n` independent losses in [0, 1].

    It is kl⁻¹(mean, ln(1/δ)/n): Hoeffding's inequality (1963, Theorem 1) in its relative-entropy
    form. The losses need not share a distribution.
    """
    check_delta(delta)
    check_count(n)
    return kl_inverse(mean, -math.log(delta) / n)


def kl_inverse(mean: float, budget: float) -> float:
    """The largest p with kl(mean ‖ p) ≤ budget, approached from above."""
    if not 0 <= mean <= 1:
        raise InputError(f"The mean loss must lie in [0, 1]; got {mean}. Clip and scale the loss.")
    if not budget >= 0:
        raise InputError(f"A divergence cannot be negative; got {budget}.")
    return largest(lambda risk: _binary_kl(mean, risk) <= budget, mean)


def largest(plausible: Callable[[float], bool], low: float) -> float:
    """Bisect [low, 1] for the risk at which `plausible` turns false, and err on the high side."""
    high = 1.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if plausible(middle) else (low, middle)
    return float(high)


def _binary_kl(q: float, p: float) -> float:
    """kl(q ‖ p) for q < p < 1."""
    ones = q * (math.log(q) - math.log(p)) if q > 0 else 0.0
    return ones + (1 - q) * (math.log1p(-q) - math.log1p(-p))
