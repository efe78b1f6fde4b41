"""Each command as a whole process, beside a script that does the same with aeon's MiniRocket.

The first run of each, which fills Numba's cache, is not timed.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import argand
from benchmarks.timing import Row, interleaved, main

PEER_FIT = """
import pickle, sys
import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
train, test = (np.loadtxt(name) for name in sys.argv[1:3])
model = MiniRocketClassifier(n_jobs=2, random_state=0).fit(train[:, 1:], train[:, 0])
print(1 - model.score(test[:, 1:], test[:, 0]))
with open(sys.argv[3], "wb") as file:
    pickle.dump(model, file)
"""
PEER_PREDICT = """
import pickle, sys
import numpy as np
with open(sys.argv[1], "rb") as file:
    model = pickle.load(file)
np.savetxt(sys.stdout, model.predict(np.loadtxt(sys.argv[2])[:, 1:]))
"""


def row(work, arguments, peer=None, rounds=2):
    """Time `argand ARGUMENTS`, and any peer script, with the peak memory of each process."""
    commands = {"argand": ["-m", "argand", *arguments]}
    if peer:
        commands["aeon MiniRocket script"] = ["-c", *peer]
    peaks = {}

    def run(name):
        command = [sys.executable, *map(str, commands[name])]
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            if process.returncode:
                raise RuntimeError(output.read().decode())
        peaks[name] = usage.ru_maxrss * 1024 / 1e6

    timings = interleaved({name: lambda name=name: run(name) for name in commands}, rounds)
    timings = {name: replace(timing, megabytes=peaks[name]) for name, timing in timings.items()}
    return Row(work, timings, "whole process")


def ucr_rows(folder, scratch, rounds):
    name = folder.name
    train, test = (next(folder.glob(f"{name}_{part}.tsv*")) for part in ("TRAIN", "TEST"))
    out, peer = scratch / name, scratch / f"{name}.pickle"
    fit = ["fit", train, "--test", test, "--out", out, "--overwrite"]
    yield row(f"`argand fit` on {name}", fit, [PEER_FIT, train, test, peer], rounds)
    yield row(f"`argand predict` on {name}", ["predict", out, test], [PEER_PREDICT, peer, test], 1)
    yield row(f"`argand certify` on {name}", ["certify", out, test], rounds=1)
    yield row(f"`argand analyze` on {name}", ["analyze", out], rounds=1)


def measure(data):
    compileall.compile_dir(Path(argand.__file__).parent, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        yield row("`argand --help`", ["--help"])
        yield row("`argand demo`", ["demo", "--out", scratch / "demo", "--overwrite"], rounds=1)
        if data:
            yield from ucr_rows(data / "ucr" / "ECG200", scratch, rounds=3)
            yield next(ucr_rows(data / "ucr" / "FordA", scratch, rounds=1))


if __name__ == "__main__":
    main(measure)
