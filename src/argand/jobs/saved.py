"""A saved model, with what `fit` knew of the data that it came from."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from argand.bounds import Bound
from argand.data import Dataset, ReadOptions, read, schema_for
from argand.data.dataset import Array
from argand.errors import InputError
from argand.estimators.storage import load
from argand.jobs.held_out import group_hashes
from argand.progress import stage
from argand.training.checkpoint import digest


@dataclass(frozen=True)
class SavedModel:
    model: Any
    schema: dict[str, Any]
    groups: Array | None  # hashes of the training groups
    bounds: list[Bound]
    architectures: int = 1  # how many the training rows chose between

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder that `argand fit` wrote, or `argand.save` alone."""
        model = load(folder)
        known = getattr(model, "provenance_", None)
        if known is None:
            classes = getattr(model, "classes_", None)
            schema = schema_for(
                model.row_shape_,
                complex=model.complex_input_,
                task="regression" if classes is None else "classification",
                classes=classes,
                # The reader matches columns by name from here on, and hands over plain arrays.
                feature_names=vars(model).pop("feature_names_in_", None),
            )
            return cls(model, schema | {"unequal": model.any_length_}, None, own_bounds(model))
        # A model that has learned more since then is not the one that those bounds are about.
        bounds = known["bounds"] if known["weights"] == _weights(model) else []
        return cls(model, known["schema"], known["groups"], bounds, known["architectures"])


def remember(model: Any, train: Dataset, bounds: list[Bound], architectures: int) -> None:
    """Make these part of `model`, so that they are saved and replaced together with its weights."""
    model.provenance_ = {
        "schema": train.schema,
        "groups": None if train.groups is None else np.unique(group_hashes(train.groups)),
        "bounds": bounds,
        "architectures": architectures,
        "weights": _weights(model),
    }


def own_bounds(model: Any) -> list[Bound]:
    """The certificates that a model earned in training."""
    names = ("certificate_", "deterministic_certificate_")
    return [getattr(model, name) for name in names if hasattr(model, name)]


def read_labelled(
    path: Path, options: ReadOptions, schema: dict[str, Any] | None = None
) -> Dataset:
    """Rows that must have a target."""
    with stage(f"Reading {path.name}"):
        data = read(path, schema=schema, **dataclasses.asdict(options))
    if data.y is None:
        raise InputError(f"{path}: these rows have no target. Name it with --target.")
    return data


def _weights(model: Any) -> str:
    return digest(*(tensor.flatten() for tensor in model.module_.state_dict().values()))
