"""The convolutional estimators on generated series, beside aeon's MiniRocket."""

from functools import partial

import numpy as np
from scipy import stats

import argand
from benchmarks.timing import Row, interleaved, main

SHAPES = [(100, 1, 100), (2000, 1, 300), (100, 1, 10_000), (400, 12, 200)]


def tones(shape):
    rng = np.random.default_rng(0)
    y = np.arange(shape[0]) % 3
    angle = (0.3 + 0.02 * y[:, None, None]) * np.arange(shape[2]) + rng.uniform(
        0, 7, (*shape[:2], 1)
    )
    return np.sin(angle) + rng.standard_normal(shape), y


def calls(models, method, *arguments):
    return {name: partial(getattr(model, method), *arguments) for name, model in models.items()}


def compare(models, shape, targets):
    X, y = tones(shape)
    work = f"`{type(models['argand']).__name__}`, {'×'.join(map(str, shape))}"
    yield Row(
        f"{work}: fit",
        interleaved(calls(models, "fit", X, y.astype(targets)), rounds=3, apart=True),
    )
    yield Row(f"{work}: predict", interleaved(calls(models, "predict", X), rounds=3, apart=True))
    yield Row(
        f"{work}: predict one row",
        interleaved(calls(models, "predict", X[:1]), rounds=9, apart=True),
    )


def scipy_bound(model, X, y):
    errors = int(np.sum(model.predict(X) != y))
    return stats.binomtest(errors, len(y), alternative="less").proportion_ci(0.95).high


def measure(data):
    from aeon.classification.convolution_based import MiniRocketClassifier
    from aeon.regression.convolution_based import MiniRocketRegressor

    models = {"argand": argand.CosCNetClassifier(), "MiniRocket": MiniRocketClassifier(n_jobs=2)}
    for shape in SHAPES:
        yield from compare(models, shape, int)
    X, y = tones(SHAPES[-1])
    contenders = {
        "argand": partial(argand.certify, models["argand"], -X, y),
        "MiniRocket and SciPy": partial(scipy_bound, models["MiniRocket"], -X, y),
    }
    yield Row(f"`certify`, {len(X)} rows", interleaved(contenders, rounds=3, apart=True))
    models = {"argand": argand.CosCNetRegressor(), "MiniRocket": MiniRocketRegressor(n_jobs=2)}
    yield from compare(models, (500, 1, 200), float)


if __name__ == "__main__":
    main(measure)
