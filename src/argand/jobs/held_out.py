"""Keeps the rows that certify a model apart from the rows that trained it."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from argand.data import Dataset
from argand.data.cells import counted
from argand.data.dataset import Array
from argand.errors import InputError

_FEW_UNITS = 5
_SAMPLED_VALUES, _FEWEST_SAMPLED_ROWS = 1 << 18, 200


def subset(data: Dataset, rows: Array) -> Dataset:
    """The `rows` of `data`, given as a mask or as positions."""
    y, groups = (None if values is None else values[rows] for values in (data.y, data.groups))
    return dataclasses.replace(data, X=data.X[rows], y=y, groups=groups, ids={})


def units(data: Dataset) -> Array:
    """The number of each row's independent sample: its group, or else the row itself."""
    if data.groups is None:
        return np.arange(len(data.X))
    return np.unique(data.groups.astype(str), return_inverse=True)[1]


def split(data: Dataset, fraction: float, seed: int) -> tuple[Dataset, Dataset]:
    """Training rows and held-out rows, with each group on one side.

    The split never looks at labels: stratified rows are no longer independent draws.
    """
    unit = units(data)
    size = int(unit.max()) + 1
    wanted = max(min(round(size * fraction), size - 1), 1)
    held = (np.random.default_rng(seed).permutation(size) < wanted)[unit]
    return subset(data, ~held), subset(data, held)


def set_aside(data: Dataset, fraction: float, seed: int) -> tuple[Dataset, Dataset | None]:
    """`split`, unless a certificate worth little would cost the model a whole class.

    Withholding a certificate never makes one false, so this may look at the labels.
    """
    train, test = split(data, fraction, seed)
    if not len(train.X):
        return data, None
    if data.task == "classification":
        assert train.y is not None and data.y is not None
        learned, present = len(set(train.y.tolist())), len(set(data.y.tolist()))
        if learned < present and (learned < 2 or units(test).max() + 1 < _FEW_UNITS):
            return data, None
    return train, test


def independent_sample(data: Dataset, seed: int, *, whole: bool = False) -> Dataset:
    """A random row of each group: of them all, or of as many as a model is quick to run on."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(data.X))
    one_each = order[np.unique(units(data)[order], return_index=True)[1]]
    most = None if whole else max(_FEWEST_SAMPLED_ROWS, _SAMPLED_VALUES // data.X[0].size)
    return subset(data, random.permutation(one_each)[:most])


def group_hashes(groups: Array) -> Array:
    """A 64-bit hash of each group's name, so that a saved model does not spell the names out."""
    names, name_of_row = np.unique(groups.astype(str), return_inverse=True)
    digests = b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<i8")[name_of_row]


def in_new_groups(test: Dataset, trained_on: Array | None, path: Path) -> tuple[Dataset, list[str]]:
    """The rows of `test` outside the hashed groups `trained_on`, and a note if some were inside."""
    # After grouped training, the reader gives no groups only on the user's word.
    if trained_on is None or test.groups is None:
        return test, []
    seen = np.isin(group_hashes(test.groups), trained_on)
    if seen.all():
        raise InputError(
            f"{path}: every row belongs to a group that the model was trained on, such as "
            f"{str(test.groups[0])!r}, so these rows can certify nothing. Use rows of new groups."
        )
    if not seen.any():
        return test, []
    left_out = counted(int(seen.sum()), "row")
    return subset(test, ~seen), [
        f"Left out {left_out} of {path.name} from groups seen in training."
    ]


def unlearned_classes(model: Any, test: Dataset) -> list[str]:
    """A note if `test` has labels that `model` never met."""
    if not hasattr(model, "classes_") or test.y is None:
        return []
    known = set(model.classes_.tolist())
    unknown = [label for label in test.y.tolist() if label not in known]
    if not unknown:
        return []
    return [
        f"Counted as errors: {counted(len(unknown), 'held-out row')} with a label that no training "
        f"row has, such as {unknown[0]!r}."
    ]
