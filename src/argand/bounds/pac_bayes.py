"""The PAC-Bayes bound, and the exact terms that it needs for a Gaussian head.

docs/proofs.md, section 11, derives them.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from argand.bounds.means import check_count, check_delta, kl_inverse

_QUADRATURE_ERROR = 1e-8  # the trapezoid rule below errs by at most 2·exp(2π²)/(exp(4π²) − 1)
_REACH = 6.5  # deviations; what lies beyond is counted as error


def pac_bayes_bound(
    empirical_risk: float, divergence: float, n: int, delta: float = 0.05, spent: int = 0
) -> float:
    """kl⁻¹(r̂, (KL + ln(2√n/δ))/n): the risk of a randomised predictor (Maurer, 2004).

    `divergence` is KL(posterior ‖ prior) plus the price in nats of any choice among priors. If
    the prior was built from `spent` of the n rows, those rows are no evidence: they leave n, and
    are taken to be the rows with the least loss.
    """
    check_delta(delta)
    check_count(n)
    left = n - spent
    if left < 1 or empirical_risk * n >= left:
        return 1.0
    budget = (divergence + math.log(2 * math.sqrt(left) / delta)) / left
    return kl_inverse(empirical_risk * n / left, budget)


def label_price(shares: NDArray[Any]) -> float:
    """The nats that it costs to learn the set of K labels from the sample, with K rows spent.

    `shares` are the labels' frequencies. K random rows show them all with probability K!·∏ shares.
    """
    classes = len(shares)
    unlikeliness = -math.lgamma(classes + 1) - float(np.log(shares).sum())
    return math.log(classes * (classes - 1)) + unlikeliness


def gaussian_argmax_error(
    means: NDArray[np.float64], deviations: NDArray[np.float64], labels: NDArray[np.int64]
) -> NDArray[np.float64]:
    """For each row, the chance that independent Gaussian logits put another class on top.

    It is 1 − ∫ φ(z) ∏ⱼ Φ((mᵧ + σᵧz − mⱼ)/σⱼ) dz: never below the truth, and within 2e-8 of it.
    """
    own = np.arange(len(labels)), labels
    gaps = (means[own][:, None] - means) / deviations
    gaps[own] = np.inf
    slopes = deviations[own][:, None] / deviations
    # The integrand is entire, so the trapezoid rule converges at a rate that these slopes set.
    steps = 1 / np.linalg.norm(slopes, axis=1)
    correct = np.zeros(len(labels))
    reaches = np.ceil(_REACH / steps)
    for node in range(-int(reaches.max()), int(reaches.max()) + 1):
        rows = np.flatnonzero(reaches >= abs(node))
        z = node * steps[rows]
        wins = ndtr(gaps[rows] + slopes[rows] * z[:, None]).prod(axis=1)
        correct[rows] += steps[rows] * np.exp(-z * z / 2) / math.sqrt(2 * math.pi) * wins
    return np.minimum(1 - correct + _QUADRATURE_ERROR, 1)
