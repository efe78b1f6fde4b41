"""Reading files, beside pandas, NumPy and aeon. The peers are told the format; argand is not.

All files are written here, so --data is not needed.
"""

import gzip
import struct
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import argand
from argand.data import read_pieces
from benchmarks.timing import Row, interleaved, main


def series_text(rows, length, between="\t", label_last=False):
    """UCR text or .ts rows. A hundred rows repeat, since writing is slower than reading."""
    values = np.random.default_rng(0).normal(size=(100, length))
    texts = [between.join(f"{value:.8g}" for value in row) for row in values]
    lines = [f"{t}:{i % 3}\n" if label_last else f"{i % 3}\t{t}\n" for i, t in enumerate(texts)]
    return "".join(lines) * (rows // 100)


def ucr_peers(path):
    return {
        "pandas": lambda: pd.read_csv(path, sep="\t", header=None).to_numpy(),
        "numpy.loadtxt": lambda: np.loadtxt(path, delimiter="\t"),
    }


def cases(folder):
    """The work, the file, and the peers' ways to read it."""
    from aeon.datasets import load_from_arff_file, load_from_ts_file

    rng = np.random.default_rng(0)
    for rows, length in [(100, 100), (4000, 500), (400, 5000)]:
        path = folder / "Waves_TRAIN.tsv"
        path.write_text(series_text(rows, length))
        yield f"UCR text, {rows:,} × {length:,}", path, ucr_peers(path)

    path = folder / "table.csv"
    frame = pd.DataFrame(rng.normal(size=(200_000, 8)).round(4), columns=list("abcdefgh"))
    frame.assign(kind=rng.choice(["on", "off"], len(frame))).to_csv(path, index=False)
    yield "CSV with text labels, 200,000 × 9", path, {"pandas": lambda: pd.read_csv(path)}

    path = folder / "complex.csv"
    np.savetxt(path, rng.normal(size=(1000, 256)).view(complex), "%.8g%+.8gj," * 127 + "%.8g%+.8gj")
    peers = {"numpy.loadtxt": lambda: np.loadtxt(path, complex, delimiter=",")}
    yield "complex CSV, 1,000 × 128", path, peers

    rows = series_text(2000, 500, ",", label_last=True)
    path = folder / "waves.ts"
    head = "@problemName w\n@timestamps false\n@missing false\n@univariate true\n"
    path.write_text(f"{head}@equalLength true\n@classLabel true 0 1 2\n@data\n{rows}")
    yield ".ts, 2,000 × 500", path, {"aeon": lambda: load_from_ts_file(str(path))}

    path = folder / "waves.arff"
    head = "".join(f"@attribute t{i} numeric\n" for i in range(500))
    path.write_text(f"@relation w\n{head}@attribute c {{0,1,2}}\n@data\n{rows.replace(':', ',')}")
    yield "ARFF, 2,000 × 500", path, {"aeon": lambda: load_from_arff_file(str(path))}

    path = folder / "train-images-idx3-ubyte.gz"
    pixels = rng.integers(256, size=(20_000, 28, 28), dtype=np.uint8) & 0x33
    path.write_bytes(gzip.compress(struct.pack(">4I", 0x803, *pixels.shape) + pixels.tobytes(), 1))
    peers = {"gzip and NumPy": lambda: np.frombuffer(gzip.decompress(path.read_bytes()), "u1")}
    yield "IDX, 20,000 images", path, peers


def measure(data):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for work, path, peers in cases(folder):
            timings = interleaved({"argand": partial(argand.read, path), **peers}, rounds=5)
            ours = timings["argand"].seconds
            others = [f"{name} {timings[name].seconds / ours:.2f}x" for name in peers]
            yield Row(f"Read {work}", timings, ", ".join(others) if len(peers) > 1 else "")

        path = folder / "Large_TRAIN.tsv"
        path.write_text(series_text(100_000, 500))
        contenders = {"argand": partial(argand.read, path), "pandas": ucr_peers(path)["pandas"]}
        yield Row("Read UCR text, 100,000 × 500", interleaved(contenders, rounds=1))
        in_pieces = {"argand": lambda: sum(len(piece.X) for piece in read_pieces(path))}
        yield Row("Read the same in pieces", interleaved(in_pieces, rounds=1))


if __name__ == "__main__":
    main(measure)
