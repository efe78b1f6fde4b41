"""The whole job on data that is made up on the spot."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np

from argand.atomic import atomic_file
from argand.jobs import folder
from argand.jobs.bursts import MODULATIONS, noisy_bursts
from argand.jobs.fitting import fit
from argand.jobs.options import FitOptions
from argand.report.result import FitResult

HELD_OUT = "held_out_bursts.npz"
_BURSTS = {"synthetic_bursts.npz": 1500, HELD_OUT: 1000}


def demo(
    out: str | os.PathLike[str] | None = None, *, seed: int = 0, overwrite: bool = False
) -> FitResult | None:
    """Fit, certify and report on synthetic I/Q bursts, and leave the held-out ones to try out.

    Without `out`, the folder is argand-demo, or the first of argand-demo-2, … that is free.
    """
    names = itertools.chain(["argand-demo"], (f"argand-demo-{k}" for k in itertools.count(2)))
    out = Path(out or next(name for name in names if not Path(name).exists()))
    if not overwrite:
        folder.check_vacant(out, *folder.OUTPUTS, HELD_OUT)
    description = f"The data is synthetic: noisy I/Q bursts of {', '.join(MODULATIONS)}."
    options = FitOptions(seed=seed, description=description)
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        train, test = (Path(scratch, name) for name in _BURSTS)
        for file in (train, test):
            bursts, modulations = noisy_bursts(_BURSTS[file.name], random)
            np.savez(file, X=bursts, y=modulations)
        result = fit(train, out, test=test, options=options, overwrite=overwrite)
        if result is not None:
            with atomic_file(out / HELD_OUT) as copy:
                shutil.copyfile(test, copy)
    return result
