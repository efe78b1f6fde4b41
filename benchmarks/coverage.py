"""How often each certified bound fails, on simulated data whose true risk is known.

Each trial draws a data set, fits to it, and returns the bound and the true risk. A sound bound is
below the truth in at most a fraction δ of trials.
"""

import math
import time

import numpy as np
from scipy.special import ndtr

import argand
from argand import bounds
from argand.bounds import LayerNorms, Network
from benchmarks.timing import Row, Timing, main, peak_megabytes

DELTA = 0.05


def held_out_errors(rng, random_labels):
    risk = 0.5 if random_labels else 0.1
    return bounds.clopper_pearson(rng.binomial(200, risk), 200, DELTA), risk


def held_out_losses(rng, random_labels):
    a, b = (0.1, 0.1) if random_labels else (0.1, 0.5)
    return bounds.bounded_mean_bound(rng.beta(a, b, 200).mean(), 200, DELTA), a / (a + b)


def stream(rng, random_labels):
    """Errors come in bursts, and the watcher stops at the moment when the bound looks worst."""
    risks, losses = [], [0]
    for draw in rng.random(300):
        risks.append(0.5 if random_labels else 0.6 if losses[-1] else 0.05)
        losses.append(int(draw < risks[-1]))
    luck = np.cumsum(np.subtract(risks, losses[1:])) / np.sqrt(np.arange(1, 301))
    stop = 10 + luck[10:].argmax() + 1
    return bounds.stream_bound(losses[1 : stop + 1], delta=DELTA).value, np.mean(risks[:stop])


def linear_network(weights, inputs):
    """One real output, whose only row has the same spectral and (2,1) norm."""
    norm = float(np.linalg.norm(weights))
    return Network([LayerNorms(norm, norm)], len(weights), np.linalg.norm(inputs), len(inputs))


def spectral_margins(rng, random_labels):
    """Random labels are fitted with no error at all. Real ones get enough rows for a bound."""
    if random_labels:
        inputs, signs = rng.standard_normal((40, 80)), rng.choice([-1, 1], 40)
        weights, risk = np.linalg.lstsq(inputs, signs)[0], 0.5
    else:
        inputs = 2.0 * rng.integers(2, size=(2_000_000, 1)) - 1
        signs = np.where(rng.random(len(inputs)) < 0.05, -1, 1) * inputs[:, 0]
        weights = signs @ inputs / len(inputs)
        risk = 0.05 if weights[0] > 0 else 0.95
    margins = signs * (inputs @ weights)
    return bounds.margin_bound(linear_network(weights, inputs), margins, 2, DELTA).value, risk


def spectral_regression(rng, random_labels):
    """Least squares on Gaussian inputs, so that the residual on a new row is Gaussian too."""
    n, width, noise = (40, 80, 1.0) if random_labels else (300_000, 1, 0.1)
    truth = np.full(width, 0.0 if random_labels else 0.5)
    inputs = rng.standard_normal((n, width))
    targets = inputs @ truth + noise * rng.standard_normal(n)
    weights = np.linalg.lstsq(inputs, targets)[0]
    spread = math.hypot(noise, np.linalg.norm(weights - truth))
    # E min(|N(0, spread²)|, 1)
    risk = spread * math.sqrt(2 / math.pi) * -math.expm1(-0.5 / spread**2) + 2 * ndtr(-1 / spread)
    losses = abs(inputs @ weights - targets)
    return bounds.regression_bound(linear_network(weights, inputs), losses, 1.0, DELTA).value, risk


def pac_bayes(rng, random_labels, features, draw):
    """The truth is exact for random labels, and otherwise a mean over 2,000 new rows."""
    X, y = draw(rng, 150)
    model = argand.PacBayesClassifier(features, delta=DELTA, random_state=rng.integers(2**31))
    model.fit(X, rng.integers(2, size=len(y)) if random_labels else y)
    return model.certificate_.value, 0.5 if random_labels else model.expected_error(
        *draw(rng, 2000)
    )


def tones(rng, n):
    """Noisy complex tones that turn one way or the other."""
    y = rng.integers(2, size=n)
    phase = (2 * y[:, None] - 1) * np.arange(16) + rng.uniform(0, 2 * np.pi, (n, 1))
    return np.exp(1j * phase) + rng.standard_normal((n, 32)).view(complex), y


def table(rng, n):
    """Two Gaussian classes, in columns whose units differ wildly."""
    y = rng.integers(2, size=n)
    return (rng.standard_normal((n, 3)) + 1.5 * y[:, None]) * [1e-9, 1, 1e12] + [0, 1e6, 0], y


def pac_bayes_series(rng, random_labels):
    return pac_bayes(rng, random_labels, "coscnet", tones)


def pac_bayes_table(rng, random_labels):
    return pac_bayes(rng, random_labels, "cosnet", table)


TRIALS = {
    held_out_errors: 4000,
    held_out_losses: 4000,
    stream: 500,
    spectral_margins: 20,
    spectral_regression: 100,
    pac_bayes_series: 40,
    pac_bayes_table: 40,
}


def simulate(trial, count, random_labels):
    """The bounds and the true risks of `count` trials."""
    rng = np.random.default_rng(0)
    return np.array([trial(rng, random_labels) for _ in range(count)]).T


def summary(trial, count):
    notes = []

    def run():
        for name, random_labels in (("real", False), ("random", True)):
            bound, risk = simulate(trial, count, random_labels)
            notes.append(
                f"{name} labels: fails in {np.mean(bound < risk):.1%}, "
                f"mean bound {bound.mean():.3g} on a risk of {risk.mean():.3g}"
            )

    start = time.perf_counter()
    megabytes = peak_megabytes(run)
    timings = {"argand": Timing(time.perf_counter() - start, megabytes)}
    return Row(f"Coverage, {trial.__name__}, {count} trials", timings, "; ".join(notes))


def measure(data):
    for trial, count in TRIALS.items():
        yield summary(trial, count)


if __name__ == "__main__":
    main(measure)
