"""From a model's name on the command line to its estimator."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sklearn.utils import get_tags

import argand
from argand.data.dataset import Array
from argand.data.options import Task
from argand.errors import InputError
from argand.jobs.options import FitOptions, ModelName

_FAMILIES = {"cosnet": "CosNet", "coscnet": "CosCNet", "cnn": "ComplexCNN", "mlp": "ComplexMLP"}


def estimator(name: ModelName, task: Task, options: FitOptions) -> Any:
    """The unfitted estimator."""
    shared: dict[str, Any] = {"random_state": options.seed, "device": options.device}
    if options.certificate == "held-out":
        role = "Classifier" if task == "classification" else "Regressor"
        model = getattr(argand, _FAMILIES[name] + role)(**shared)
    elif task == "classification" and name in ("cosnet", "coscnet"):
        model = argand.PacBayesClassifier(name, delta=options.delta, **shared)
    else:
        raise InputError(
            "--certificate pac-bayes covers classification with cosnet or coscnet, and this is "
            f"{task} with {name}. Use --certificate held-out."
        )
    known = model.get_params()
    for option, value in (("epochs", options.epochs), ("effort", options.effort)):
        if value is not None and option in known:
            model.set_params(**{option: value})
    if options.epochs is not None and "solver" in known:
        model.set_params(solver="gradient")
    return model


def unused_options(model: Any, options: FitOptions) -> list[str]:
    """A note for each option that was given and that `model` does not take."""
    return [
        f"--{option} has no effect on {type(model).__name__}."
        for option in ("epochs", "effort")
        if getattr(options, option) is not None and option not in model.get_params()
    ]


def rows_for(model: Any, X: Array) -> Array:
    """`X` as `model` takes it: channels and images are flattened for a dense model."""
    return X if get_tags(model).input_tags.three_d_array else X.reshape(len(X), -1)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Put the file's name on what an estimator says against the arrays that came from it."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
