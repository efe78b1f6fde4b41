"""How much independent evidence a file holds, given its repeated rows and its groups."""

import hashlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from argand.errors import InputError


@dataclass(frozen=True)
class Evidence:
    """A sample's distinct rows, weighted in two ways (docs/proofs.md, section 10).

    A repeated row is either a copy, or a common row that was drawn twice. Counting copies makes
    a bound too confident, and dropping common rows hides their errors. So repeats add nothing to
    `count`, and a mean is the worse of the means with and without them.
    """

    rows: NDArray[np.intp]  # where each distinct row first appears
    weights: NDArray[np.float64]  # (2, len(rows)): with repeats, then without; each sums to 1
    count: int  # distinct rows, or distinct groups

    def mean(self, losses: ArrayLike) -> float:
        """The mean of losses in [0, 1], given one for each of `rows`."""
        return min(float((self.weights @ np.asarray(losses, dtype=float)).max()), 1.0)


def weigh_evidence(
    X: NDArray[Any],
    y: NDArray[Any],
    groups: ArrayLike | None = None,
    keys: NDArray[Any] | None = None,
) -> Evidence:
    """Find the independent units of a sample: its `groups`, or else its rows.

    Every group weighs the same, whatever its size. Rows with the same target are repeats if they
    are equal, or if their `keys` are: keys can catch a copy that was saved with fewer digits.
    """
    targets = numbered(map(tuple, np.reshape(y, (len(y), -1)).tolist()))
    digests = (hashlib.sha256(row.tobytes()).digest() for row in X)
    row_ids = numbered(zip(digests, targets.tolist(), strict=True))
    alike = row_ids if keys is None else numbered(zip(keys.tolist(), targets.tolist(), strict=True))
    units = group_numbers(groups, len(X))
    contents: list[set[int]] = [set() for _ in range(units.max() + 1)]
    for unit, row in zip(units.tolist(), alike.tolist(), strict=True):
        contents[unit].add(row)
    kinds = numbered(map(frozenset, contents))
    share = 1 / np.bincount(units)[units]
    copies = np.bincount(kinds)[kinds][units]
    weights = np.stack([np.bincount(row_ids, share), np.bincount(row_ids, share / copies)])
    first = np.unique(row_ids, return_index=True)[1]
    return Evidence(first, weights / weights.sum(axis=1, keepdims=True), int(kinds.max()) + 1)


def group_numbers(groups: ArrayLike | None, rows: int) -> NDArray[np.intp]:
    """Number each row's group, from 0. Without `groups`, each row is a group of its own."""
    if groups is None:
        return np.arange(rows)
    names = np.asarray(groups)
    if names.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"groups needs one entry for each of {rows} rows; got shape {names.shape}."
        )
    # As text, missing names are equal to each other, so they fall into one group.
    return numbered(map(str, names.ravel().tolist()))


def numbered(keys: Iterable[Hashable]) -> NDArray[np.intp]:
    """Number the distinct keys in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.intp)
