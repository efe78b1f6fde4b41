"""PAC-Bayes certificates at δ = 0.05 on all 60,000 training images of MNIST and FashionMNIST.

The data folder holds mnist/ and fashion-mnist/, in IDX format. Debian's dataset-fashion-mnist
package will do for the second.
"""

import time
from functools import partial
from pathlib import Path

import argand
from argand.bounds import rounded_up
from benchmarks.timing import Row, Timing, main, peak_megabytes

DEBIAN = Path("/usr/share/datasets")


def measure(data):
    for name in ("mnist", "fashion-mnist"):
        folders = [root / name for root in (data, DEBIAN) if root and (root / name).is_dir()]
        if folders:
            yield certify(folders[0])


def certify(folder):
    train, test = (argand.read(next(folder.glob(f"{part}-images*"))) for part in ("train", "t10k"))
    model = argand.PacBayesClassifier(random_state=0)
    start = time.perf_counter()
    megabytes = peak_megabytes(partial(model.fit, train.X, train.y))
    timing = Timing(time.perf_counter() - start, megabytes)
    terms = model.certificate_.terms
    note = (
        f"bound {rounded_up(model.certificate_.value):.2%} "
        f"(training error {terms['training error of the randomised predictor']:.2%}, "
        f"KL {terms['KL divergence (nats)']:.0f}); "
        f"test error {model.expected_error(test.X, test.y):.2%} randomised, "
        f"{1 - model.score(test.X, test.y):.2%} deterministic"
    )
    return Row(f"PAC-Bayes fit and certificate, {folder.name}", {"argand": timing}, note)


if __name__ == "__main__":
    main(measure)
