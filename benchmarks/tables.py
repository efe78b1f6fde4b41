"""The dense estimators beside scikit-learn's MLP and boosted trees.

`python -m benchmarks.tables --data DIR` gives times, and `--accuracy` as well gives errors.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import root_mean_squared_error, zero_one_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import argand
from benchmarks.timing import Row, interleaved, main

warnings.simplefilter("ignore", ConvergenceWarning)


def regressors(seed):
    mlp = make_pipeline(StandardScaler(), MLPRegressor(random_state=seed))
    return {
        "argand": argand.CosNetRegressor(random_state=seed),
        "boosted trees": HistGradientBoostingRegressor(random_state=seed),
        "MLP": TransformedTargetRegressor(mlp, transformer=StandardScaler()),
    }


def classifiers(seed):
    return {
        "argand": argand.CosNetClassifier(random_state=seed),
        "boosted trees": HistGradientBoostingClassifier(random_state=seed),
        "MLP": make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)),
    }


def uci(data):
    for name in ("power", "concrete", "yacht") if data else ():
        table = np.loadtxt(data / "uci" / f"{name}.csv", delimiter=",", skiprows=1)
        yield name, (table[:, :-1], table[:, -1])


def friedman(rows, columns):
    table = datasets.make_friedman1(rows, columns, noise=1.0, random_state=1)
    return f"Friedman {rows:,} × {columns}", table


def accuracy(data):
    """Mean test errors over five splits."""
    print("| Table | Error | argand | Boosted trees | MLP |\n" + "|---" * 5 + "|")
    quantities = [*uci(data), ("diabetes", datasets.load_diabetes(return_X_y=True))]
    classes = [
        (name, getattr(datasets, f"load_{name}")(return_X_y=True))
        for name in ("breast_cancer", "digits", "wine")
    ]
    for tables, models, unit, metric in (
        (quantities, regressors, "RMSE", root_mean_squared_error),
        (classes, classifiers, "%", lambda *labels: 100 * zero_one_loss(*labels)),
    ):
        for name, table in tables:
            errors = []
            for seed in range(5):
                X, unseen, y, truth = train_test_split(*table, test_size=0.2, random_state=seed)
                fitted = [model.fit(X, y) for model in models(seed).values()]
                errors.append([metric(truth, model.predict(unseen)) for model in fitted])
            means = " | ".join(f"{mean:#.3g}" for mean in np.mean(errors, 0))
            print(f"| {name} | {unit} | {means} |", flush=True)


def measure(data):
    for name, table in [*uci(data), friedman(1000, 500), friedman(100_000, 10)]:
        X, unseen, y, truth = train_test_split(*table, test_size=0.2, random_state=0)
        models = regressors(0)
        if len(X) > 10_000:
            del models["MLP"]  # slower than the trees here, by too much to wait for
        timings = interleaved(
            {n: partial(m.fit, X, y) for n, m in models.items()}, rounds=1, apart=True
        )
        errors = (
            f"{n} {root_mean_squared_error(truth, m.predict(unseen)):#.3g}"
            for n, m in models.items()
        )
        yield Row(f"CosNetRegressor.fit, {name}", timings, f"RMSE: {', '.join(errors)}")
        if name == "power" or len(X) > 10_000:
            for work, rows in (("one row", unseen[:1]), (f"{len(unseen):,} rows", unseen)):
                timings = interleaved(
                    {n: partial(m.predict, rows) for n, m in models.items()}, apart=True
                )
                yield Row(f"CosNetRegressor.predict, {name}, {work}", timings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--accuracy", action="store_true")
    parser.add_argument("--data", type=Path)
    options = parser.parse_known_args()[0]
    accuracy(options.data) if options.accuracy else main(measure)
