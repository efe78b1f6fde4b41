"""Scales for a table's columns that stray values cannot ruin."""

import numpy as np

from argand.estimators.scaling import Scaling
from argand.estimators.validation import Array

FAR = 30.0  # deviations; values are clipped here, since farther ones would swamp a gradient


def column_scaling(rows: Array) -> Scaling:
    """The mean and deviation of each column, unless a few of its distinct values decide them.

    A typing error, or a code such as −9999, would squeeze the rest of its column to a point, so
    such a column is scaled by its bulk. A column that is nearly always one value gets a wider
    scale, or else each exception would put its row far from all others.
    """
    plain = Scaling.of(rows)
    values = np.sort(rows[:: max(len(rows) // 2048, 1)].astype(plain.center.dtype), 0)
    values[1:][values[1:] == values[:-1]] = np.nan  # each distinct value counts once
    median = _quantile(values, 0.5)
    distances = abs(values - median)
    bulk = _quantile(distances, 0.99) / 2.6  # the deviation, if the values were normal
    stray = (bulk > 0) & (bulk < plain.scale / 10)
    scale = np.maximum(plain.scale, np.where(bulk > 0, bulk / 2, np.nanmax(distances, 0) / 6))
    return Scaling(np.where(stray, median, plain.center), np.where(stray, bulk, scale), FAR)


def _quantile(values: Array, level: float) -> Array:
    """Of each column, without NaN. `np.nanquantile` loops over columns, and refuses complex."""
    places = level * (np.sum(values == values, 0, keepdims=True) - 1)
    return np.asarray(np.take_along_axis(np.sort(values, 0), places.astype(int), 0)[0])
