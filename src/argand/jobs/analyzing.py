"""Per-layer norms and bounds, for a saved model or for a user's own module."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from argand import analysis
from argand.analysis import Analysis
from argand.bounds import Bound, check_delta
from argand.data import ReadOptions
from argand.display import Printable
from argand.errors import InputError
from argand.jobs import inspection
from argand.jobs.catalog import blaming, rows_for
from argand.jobs.own_module import build_module
from argand.jobs.saved import SavedModel, read_labelled
from argand.progress import stage
from argand.report import wording
from argand.report.terminal import side_by_side, text

_EACH_ALONE = "Each bound holds at its own δ; the least of several holds only at the sum of theirs."


@dataclass(frozen=True)
class AnalyzeResult(Printable):
    """A network's layers and totals, and its bounds side by side."""

    analysis: Analysis | None
    reason: str | None = None  # why there is no analysis
    bounds: Sequence[Bound] = ()
    is_rate: bool = False  # whether the certified bounds are on an error rate
    notes: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values, with each total as a number beside its kind."""
        found = self.analysis.to_dict() if self.analysis else {"layers": []}
        fields: dict[str, Any] = {}
        for name, value in found.items():
            if isinstance(value, dict):
                fields |= wording.with_reason(name, value["value"], value["kind"], value["reason"])
            else:
                fields[name] = value
        if self.analysis is None:
            fields |= wording.with_reason("spectral_complexity", None, "certified", self.reason)
        return fields | {"bounds": [b.to_dict() for b in self.bounds], "notes": list(self.notes)}

    def __rich__(self) -> Group:
        parts: list[RenderableType] = [self.analysis or text(wording.sentence(self.reason or ""))]
        if self.bounds:
            parts += [Text(), side_by_side(self.bounds, rate=self.is_rate), Text(_EACH_ALONE)]
        return Group(*parts, *map(text, self.notes))


def analyze(
    folder: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    delta: float = 0.05,
    reading: ReadOptions | None = None,
) -> AnalyzeResult:
    """Analyze the model in `folder`. Its bounds are those of its fit, or those on a `data` file."""
    check_delta(delta)
    saved = SavedModel.load(Path(folder))
    model, is_rate = saved.model, hasattr(saved.model, "classes_")
    rows = (
        None if data is None else read_labelled(Path(data), reading or ReadOptions(), saved.schema)
    )
    try:
        with stage("Analyzing"):
            shape = None if rows is None else rows_for(model, rows.X).shape[1:]
            found = inspection.analysis_of(model, shape)
    except InputError as error:
        return AnalyzeResult(None, str(error), saved.bounds, is_rate)
    if rows is None or data is None:
        notes = [] if saved.bounds else ["Bounds need labelled rows: give them with --data FILE."]
        return AnalyzeResult(found, None, saved.bounds, is_rate, notes)
    with blaming(Path(data)):
        sample = inspection.examples(model, rows, "given", seed=0, whole=True)
        bounds = inspection.spectral_bounds(model, found, sample, delta / saved.architectures)
    return AnalyzeResult(found, None, bounds, is_rate, rows.notes)


def analyze_module(
    factory: str,
    input_shape: Sequence[int],
    *,
    weights: str | os.PathLike[str] | None = None,
    complex_input: bool = False,
) -> AnalyzeResult:
    """Analyze the torch module that `factory`, such as "net.py:build", returns when it is called.

    `weights` is a safetensors file of its state dict, and `input_shape` is that of one sample.
    """
    if not input_shape or min(input_shape) < 1:
        raise InputError(f"{factory}: give the shape of one sample, as in --input-shape 3,32,32.")
    module = build_module(factory, None if weights is None else Path(weights))
    probe = np.zeros((1, *input_shape), np.complex64 if complex_input else np.float32)
    try:
        with stage("Analyzing"), blaming(Path(factory)):
            found = analysis.analyze(module, probe)
    except (RuntimeError, TypeError, IndexError) as error:  # raised by the module's own forward
        raise InputError(
            f"{factory}: the module fails on {probe.dtype} samples of shape {probe.shape[1:]} "
            f"({error}). Check --input-shape and --complex."
        ) from error
    notes = (
        []
        if weights
        else ["These are the weights that the module was built with; --weights loads others."]
    )
    return AnalyzeResult(found, notes=notes)
