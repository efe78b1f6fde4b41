"""Recognises rows that a model was trained on, without keeping those rows."""

import itertools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from argand.estimators.scaling import Scaling, pieces, without_strays
from argand.estimators.validation import Array

_PROJECTIONS = 6


@dataclass(frozen=True)
class SeenRows:
    """A 64-bit hash of the grid cell that each row falls in, after a few random projections.

    A row within half a cell of a seen one is always recognised, so a copy in another precision,
    or written out with fewer digits, still counts. The rare false match only loosens a bound.
    """

    center: Array
    scale: Array
    cell: float  # in deviations of the training rows
    hashes: Array  # sorted, so that they do not give the rows' order

    @classmethod
    def of(cls, rows: Array) -> Self:
        scaling = Scaling.of(without_strays(rows))
        # Few columns crowd the grid, so their cells are finer.
        crowding = (1e-4 / len(rows)) ** (1 / min(rows[0].size, _PROJECTIONS))
        grid = cls(scaling.center, scaling.scale, min(max(crowding, 1e-6), 1e-3), np.empty(0))
        return cls(grid.center, grid.scale, grid.cell, np.unique(grid.cells(rows)))

    def cells(self, rows: Array) -> Array:
        """The hash of each row's own cell."""
        return _hashed(self._coordinates(rows))

    def contains(self, rows: Array) -> Array:
        """Whether each of `rows` repeats a seen row."""
        coordinates = self._coordinates(rows)
        found = np.zeros(len(rows), dtype=bool)
        for corner in itertools.product((-0.5, 0.5), repeat=coordinates.shape[1]):
            hashes = _hashed(coordinates + corner)
            places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            found |= self.hashes[places] == hashes
        return found

    def _coordinates(self, rows: Array) -> Array:
        size, length = self.center.size, min(self.center.shape[-1], rows.shape[-1])
        # Saved hashes depend on these draws, and NumPy keeps RandomState's stream fixed.
        draws = np.random.RandomState(0).standard_normal((2, size, min(size, _PROJECTIONS)))
        directions = draws[0] + 1j * draws[1] if np.iscomplexobj(self.center) else draws[0]
        center, scale = self.center[..., :length], self.scale[..., :length]
        coordinates = []
        for piece in pieces(rows):
            part = rows[piece][..., :length]
            standard = np.zeros((len(part), *self.center.shape), directions.dtype)
            with np.errstate(over="ignore"):
                standard[..., :length] = np.where(part == part, (part - center) / scale, 0)
            bounded = standard.view(np.float64).clip(-1e9, 1e9).view(standard.dtype)
            coordinates.append((bounded.reshape(len(part), size) @ directions).real)
        return np.asarray(np.concatenate(coordinates) / (self.cell * math.sqrt(size)))


def _hashed(coordinates: Array) -> Array:
    hashes = np.zeros(len(coordinates), dtype=np.uint64)
    for index in np.floor(coordinates).astype(np.int64).view(np.uint64).T:
        hashes = (hashes ^ index) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes.view(np.int64)
