"""Plots as SVG paths on a square of side `SIDE`, which the page stretches to any width.

Ticks and titles are HTML beside the paths, so they stay readable on a phone.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from argand.data.dataset import Array

SIDE = 1000
_BINS = 36


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float

    @classmethod
    def around(cls, title: str, values: Array, margin: float = 0.04) -> Self:
        """An axis that holds `values`, and has a length even if they are all alike."""
        low, high = float(np.min(values)), float(np.max(values))
        size = max(abs(low), abs(high))
        room = margin * (high - low) if high - low > 1e-9 * size else size / 10 or 1.0
        return cls(title, low - room, high + room)

    def place(self, values: Array | float) -> Array:
        """How far along the axis `values` lie, from 0 to 1."""
        return np.asarray((np.asarray(values, float) - self.low) / (self.high - self.low))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The place and text of three to six round numbers."""
        least = (self.high - self.low) / 5.5
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= least)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        digits = max(5, len(str(max(abs(steps[0]), abs(steps[-1])))) + 1)
        return [
            (float(self.place(k * step)), f"{k * step:.{digits}g}".replace("-", "−")) for k in steps
        ]


class RootAxis(Axis):
    """Frequencies on a square-root scale, which gives the low ones room."""

    def place(self, values: Array | float) -> Array:
        roots, low, high = (np.sign(x) * np.sqrt(np.abs(x)) for x in (values, self.low, self.high))
        return np.asarray((roots - low) / (high - low))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        marks = (-0.5, -0.1, 0, 0.1, 0.5) if self.low < 0 else (0, 0.01, 0.05, 0.15, 0.3, 0.5)
        shown = [mark for mark in marks if mark >= self.low]
        return [(float(self.place(mark)), f"{mark:g}".replace("-", "−")) for mark in shown]


@dataclass(frozen=True)
class Mark:
    style: Literal["area", "outline", "dots", "rule"]
    path: str
    name: str = ""  # for the legend


@dataclass(frozen=True)
class Plot:
    caption: str
    x: Axis
    y: Axis
    marks: list[Mark]


def histogram(caption: str, title: str, samples: Mapping[str, Array]) -> Plot:
    """One or two distributions on shared bins, with a rule at 0.

    Each has its own scale, since the training margins of a closed-form fit are one spike.
    """
    x = Axis.around(title, np.concatenate([[0.0], *samples.values()]))
    # Zero is an edge, so that no bin mixes right and wrong answers.
    step = (x.high - x.low) / _BINS
    edges = step * np.arange(math.floor(x.low / step), math.ceil(x.high / step) + 1)
    x = Axis(title, edges[0], edges[-1])
    counts = [np.histogram(values, edges)[0] for values in samples.values()]
    shares = [rows / rows.max() for rows in counts]
    y = Axis("rows, relative to the peak", 0, 1.05)
    styles: list[Literal["area", "outline"]] = ["area", "outline"]
    marks = [
        Mark(style, _steps(x, y, edges, share), name)
        for style, name, share in zip(styles, samples, shares, strict=False)
    ]
    return Plot(caption, x, y, [*marks, Mark("rule", _line(x, y, [0, 0], [0, y.high]))])


def bands(caption: str, title: str, edges: Array, heights: Array) -> Plot:
    """A height from 0 to 1 for each band of frequencies between two `edges`."""
    x, y = RootAxis(title, edges[0], edges[-1]), Axis("reliance, relative to the peak", 0, 1.05)
    return Plot(caption, x, y, [Mark("area", _steps(x, y, edges, heights))])


def residuals(caption: str, predicted: Array, errors: Array) -> Plot:
    """Each error against its prediction, with a rule at 0."""
    x = Axis.around("prediction", predicted)
    y = Axis.around("target − prediction", np.append(errors, 0))
    dots = "".join(f"M{point}h.01" for point in _points(x, y, predicted, errors))
    rule = _line(x, y, [x.low, x.high], [0, 0])
    return Plot(caption, x, y, [Mark("rule", rule), Mark("dots", dots)])


def _points(x: Axis, y: Axis, xs: Array | list[float], ys: Array | list[float]) -> list[str]:
    across, down = SIDE * x.place(np.asarray(xs)), SIDE * (1 - y.place(np.asarray(ys)))
    return list(itertools.starmap("{:.1f} {:.1f}".format, zip(across, down, strict=True)))


def _line(x: Axis, y: Axis, xs: Array | list[float], ys: Array | list[float]) -> str:
    return "M" + "L".join(_points(x, y, xs, ys))


def _steps(x: Axis, y: Axis, edges: Array, heights: Array) -> str:
    return _line(x, y, edges.repeat(2), np.pad(heights.repeat(2), 1))
