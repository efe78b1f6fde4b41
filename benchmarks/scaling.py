"""How a fit grows with ten times FordA's rows, ten times its length, and 100,000 rows."""

import time

import argand
from benchmarks.series import tones
from benchmarks.timing import Row, Timing, main, peak_megabytes


def fit_once(shape):
    X, y = tones(shape)
    start = time.perf_counter()
    megabytes = peak_megabytes(lambda: argand.CosCNetClassifier().fit(X, y))
    return Timing(time.perf_counter() - start, megabytes)


def measure(data):
    fit_once((100, 1, 100))
    for rows, length in [(3601, 500), (36_010, 500), (3601, 5000), (100_000, 500)]:
        timing = fit_once((rows, 1, length))
        yield Row(f"`CosCNetClassifier`, {rows:,}×{length}: fit", {"argand": timing}, "one run")


if __name__ == "__main__":
    main(measure)
