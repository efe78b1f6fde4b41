"""The commands that work on users' data. Their docstrings are the help."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter
from rich.console import Console

from argand import jobs
from argand.data import ReadOptions
from argand.errors import InputError
from argand.jobs.options import FitOptions
from argand.progress import show_progress

Flag = Annotated[bool, Parameter(negative="", show_default=False)]
Json = Annotated[Flag, Parameter("--json", help="Print strict JSON and nothing else.")]
Fitting = Annotated[FitOptions | None, Parameter("*", group=Group("The model", sort_key=1))]
Reading = Annotated[ReadOptions | None, Parameter("*", group=Group("Reading files", sort_key=2))]


def demo(
    *, out: Path | None = None, seed: int = 0, overwrite: Flag = False, as_json: Json = False
) -> None:
    """Run the whole job on synthetic I/Q bursts. Nothing is downloaded.

    Args:
        out: The folder for the results. By default a new one, argand-demo.
        seed: Sets the bursts and the model.
        overwrite: Replace the results that --out holds.
    """
    with show_progress():
        result = jobs.demo(out, seed=seed, overwrite=overwrite)
    _show(result, as_json)


def fit(
    train: Path,
    /,
    *,
    out: Path,
    test: Path | None = None,
    options: Fitting = None,
    resume: Flag = False,
    overwrite: Flag = False,
    as_json: Json = False,
    reading: Reading = None,
) -> None:
    """Fit a model to a data file, certify it, and write a report.

    Args:
        train: The labelled rows: a table, series, arrays, SigMF recordings or images.
        out: The folder for the model, results.json and report.html.
        test: Held-out rows for the certificate. Without it, some of TRAIN is set aside first.
        resume: Carry on with an interrupted run of the same command.
        overwrite: Replace the results that --out holds. Other files there are left alone.
    """
    with show_progress():
        result = jobs.fit(
            train,
            out,
            test=test,
            options=options,
            reading=reading,
            resume=resume,
            overwrite=overwrite,
        )
    _show(result, as_json)


def predict(
    folder: Path,
    file: Path,
    /,
    *,
    out: Path | None = None,
    probabilities: Flag = False,
    randomized: Annotated[Flag, Parameter(alias="--randomised")] = False,
    seed: int | None = None,
    overwrite: Flag = False,
    reading: Reading = None,
) -> None:
    """Write a saved model's predictions as CSV.

    Args:
        folder: The saved model.
        file: The rows, with or without their target.
        out: The CSV file. By default, standard output.
        probabilities: Add a column for each class.
        randomized: Run the randomised predictor that a PAC-Bayes certificate is about.
        seed: Makes the draws of --randomized repeatable.
        overwrite: Replace --out if it exists.
    """
    # A bar would be drawn over rows that go to the same terminal.
    with nullcontext() if out is None and sys.stdout.isatty() else show_progress():
        result = jobs.predict(
            folder,
            file,
            out or sys.stdout,
            probabilities=probabilities,
            randomized=randomized,
            seed=seed,
            overwrite=overwrite,
            reading=reading,
        )
    Console(stderr=True).print(result, soft_wrap=True)


def certify(
    folder: Path,
    file: Path,
    /,
    *,
    delta: float = 0.05,
    as_json: Json = False,
    reading: Reading = None,
) -> None:
    """Bound a saved model's error from labelled rows that it has not seen.

    Args:
        folder: The saved model.
        file: The held-out rows.
        delta: The probability that the certificate is false.
    """
    with show_progress():
        result = jobs.certify(folder, file, delta=delta, reading=reading)
    _show(result, as_json)


def analyze(
    model: str,
    /,
    *,
    data: Path | None = None,
    delta: float = 0.05,
    weights: Path | None = None,
    input_shape: Annotated[
        tuple[str, ...], Parameter(consume_multiple=True, show_default=False)
    ] = (),
    complex_input: Annotated[Flag, Parameter("--complex")] = False,
    as_json: Json = False,
    reading: Reading = None,
) -> None:
    """Show each layer's norms, the spectral complexity, and the bounds.

    Args:
        model: The folder of a saved model; or FILE.py:NAME, where NAME builds your own torch
            module. That file is run.
        data: Labelled rows to work out a saved model's bounds on, instead of those of its fit.
        delta: The probability that a bound on --data is false.
        weights: Your module's weights, as safetensors.
        input_shape: The shape of one sample for your module, such as 3,32,32.
        complex_input: Your module takes complex input.
    """
    own = ".py" in model and not Path(model).is_dir()
    if data if own else weights or input_shape or complex_input:
        raise InputError(
            f"{model}: --data is for a saved model's folder; --weights, --input-shape and "
            "--complex are for FILE.py:NAME."
        )
    with show_progress():
        if own:
            shape = _sizes(input_shape)
            result = jobs.analyze_module(model, shape, weights=weights, complex_input=complex_input)
        else:
            result = jobs.analyze(model, data=data, delta=delta, reading=reading)
    _show(result, as_json)


def _sizes(words: tuple[str, ...]) -> list[int]:
    sizes = " ".join(words).replace(",", " ").replace("x", " ").split()
    if not all(size.isdecimal() for size in sizes):
        raise InputError(f"--input-shape takes sizes such as 3,32,32, not {' '.join(words)!r}.")
    return [int(size) for size in sizes]


def _show(result: Any, as_json: bool) -> None:
    if result is None:  # a rank other than 0
        return
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        Console().print(result, crop=False)
