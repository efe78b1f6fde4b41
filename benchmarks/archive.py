"""Accuracy and time on the UCR archive's official splits, beside aeon's classifiers.

python -m benchmarks.archive --data DIR [--effort thorough] [--seed S] [--no-peer]
"""

import argparse
import time
from pathlib import Path

import numpy as np

import argand
from benchmarks.timing import settle


def peer(effort, seed):
    from aeon.classification import convolution_based as rockets

    kind = rockets.MiniRocketClassifier if effort == "fast" else rockets.MultiRocketHydraClassifier
    return kind(n_jobs=2, random_state=seed)


def splits(folder):
    """The training and the test set of one folder of the archive."""
    return [argand.read(next(folder.glob(f"*_{part}.tsv*"))) for part in ("TRAIN", "TEST")]


def run(model, train, test):
    """Accuracy in percent, and seconds to fit and predict."""
    settle()
    start = time.perf_counter()
    predicted = model.fit(train.X, train.y).predict(test.X)
    return 100 * np.mean(predicted == test.y), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds ucr/")
    parser.add_argument("--effort", choices=["fast", "thorough"], default="fast")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    models = {"argand": argand.CosCNetClassifier(effort=options.effort, random_state=options.seed)}
    if not options.no_peer:
        models["peer"] = peer(options.effort, options.seed)
    folders = sorted(path for path in (options.data / "ucr").iterdir() if path.is_dir())
    for model in models.values():  # compiles both, so that each is timed warm
        run(model, *splits(folders[0]))

    results = []
    print(f"{'':32}", *(f"{name:>18}" for name in models))
    for folder in folders:
        train, test = splits(folder)
        results.append([run(model, train, test) for model in models.values()])
        print(f"{folder.name:32}", *(f"{a:8.2f}% {s:7.2f}s" for a, s in results[-1]), flush=True)
    accuracy, seconds = np.mean(results, axis=0)[:, 0], np.sum(results, axis=0)[:, 1]
    cells = (f"{a:8.2f}% {s:7.2f}s" for a, s in zip(accuracy, seconds, strict=True))
    print(f"{f'Mean and total of {len(folders)}':32}", *cells)
    if not options.no_peer:
        print(f"The peer takes {seconds[1] / seconds[0]:.2f} times as long.")


if __name__ == "__main__":
    main()
