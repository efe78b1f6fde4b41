"""What a model relies on: how far its outputs move when a part of a row comes from another row."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from argand.data.dataset import Array
from argand.report.plots import Plot, bands

Respond = Callable[[Array], Array]

_BANDS = 20  # on each side of 0
_VALUES = 1 << 14  # in the rows that are tried
_MOST_BLOCKS, _BLOCKS_SHOWN = 100, 12


@dataclass(frozen=True)
class Bars:
    caption: str
    bars: list[tuple[str, float]]  # longest first


def band_reliance(respond: Respond, rows: Array) -> tuple[Array, Array]:
    """The edges of frequency bands, finer towards 0, and the reliance on each, with a peak of 1.

    Complex series have negative frequencies too. For images, a band is a ring.
    """
    rows = _few(rows, 32)
    axes = (-2, -1) if rows.ndim == 4 else (-1,)
    grids = np.meshgrid(*map(np.fft.fftfreq, rows.shape[axes[0] :]), indexing="ij")
    signed = np.iscomplexobj(rows) and len(axes) == 1
    frequency = grids[0] if signed else np.hypot.reduce(np.abs(grids)).clip(max=0.5)
    roots = np.linspace(-1 if signed else 0, 1, _BANDS + 1 + 4 * signed)
    edges = roots * abs(roots) / 2
    # A band that holds no frequency of the transform joins the one below it.
    starts, band = np.unique(np.digitize(frequency, edges[1:-1]), return_inverse=True)
    values = rows.astype(np.result_type(rows, np.float64))
    difference = np.fft.fftn(np.nan_to_num(np.roll(values, 1, 0) - values), axes=axes)

    def swapped(k: int) -> Array:
        change = np.fft.ifftn(difference * (band == k), axes=axes)
        mixed: Array = values + (change if np.iscomplexobj(rows) else change.real)
        return mixed.round().clip(0, 255).astype(np.uint8) if rows.dtype == np.uint8 else mixed

    return np.append(edges[starts], 0.5), _changes(respond, rows, map(swapped, range(len(starts))))


def frequency_chart(respond: Respond, rows: Array) -> Plot:
    caption = (
        "The mean squared change in the model's outputs when one band of a training row is taken "
        "from another row."
    )
    unit = "cycles per pixel" if rows.ndim == 4 else "cycles per sample"
    return bands(caption, unit, *band_reliance(respond, rows))


def column_chart(respond: Respond, rows: Array, columns: Sequence[str]) -> Bars:
    """The reliance on each column; a wide table's columns are taken in runs."""
    rows = _few(rows, 128)
    places = np.arange(len(columns))
    blocks = np.split(places, places[:: math.ceil(len(places) / _MOST_BLOCKS)][1:])
    swapped = (np.where(np.isin(places, block), np.roll(rows, 1, 0), rows) for block in blocks)
    changes = _changes(respond, rows, swapped)
    names = [" … ".join(dict.fromkeys([columns[b[0]], columns[b[-1]]])) for b in blocks]
    caption = (
        "A table has columns in place of frequencies. Each bar is the mean squared change in the "
        "model's outputs when that column is taken from another row, relative to the largest."
    )
    return Bars(caption, [(names[k], changes[k]) for k in np.argsort(-changes)[:_BLOCKS_SHOWN]])


def _few(rows: Array, most: int) -> Array:
    return rows[: min(max(_VALUES // rows[0].size, 4), most)]


def _changes(respond: Respond, rows: Array, variants: Iterable[Array]) -> Array:
    before = respond(rows)
    sizes = np.array([np.hypot.reduce(abs(respond(x) - before).ravel()) for x in variants])
    return np.asarray((sizes / (sizes.max() or 1)) ** 2)
