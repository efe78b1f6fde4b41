"""Model a power amplifier from measured I/Q samples: python examples/amplifier.py DATA [OUT]

DATA holds train_input.csv.gz, train_output.csv.gz and the same for val and test, each with the
columns I and Q. OUT is a new folder for the model.
"""

import sys
from pathlib import Path

import pandas as pd

import argand
from argand.progress import show_progress

data, *out = map(Path, sys.argv[1:])


def recording(part):
    """The amplifier's input and output, as two complex series."""
    tables = (pd.read_csv(data / f"{part}_{side}.csv.gz") for side in ("input", "output"))
    return [table["I"] + 1j * table["Q"] for table in tables]


with show_progress():
    model = argand.SeriesToSeriesRegressor(random_state=0).fit(*recording("train"))

# The first and last samples of a recording depend on input that it does not hold.
for part in ("train", "val", "test"):
    print(f"{part} NMSE: {model.nmse(*recording(part), margin=60):.2f} dB (measured)")

if out:
    argand.save(model, out[0])
