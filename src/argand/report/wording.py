"""Figures and sentences as the terminal and the page both give them."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from argand.bounds import Bound, rounded_up
from argand.data.cells import counted


def number(value: float | None) -> str:
    """Four digits at most; a dash for a figure that is absent."""
    if value is None:
        return "–"
    if math.isinf(value):
        return "∞"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.4g}"


def upper(value: float | None) -> str:
    """An upper bound, which is rounded up so that it stays one."""
    return number(None if value is None else rounded_up(value, 4))


def figure(fields: Mapping[str, Any]) -> str:
    """One of an analysis's totals, which may be too large for a float."""
    if fields["value"] is None and fields["log10"] is not None:
        return f"1e+{math.ceil(fields['log10'])}"
    return upper(fields["value"]) if fields["kind"] == "certified" else number(fields["value"])


def percent(fraction: float) -> str:
    """Three digits, or as many as keep it from reading as 100% when it is not."""
    digits = 3 if not 0.999 < fraction < 1 else 3 - math.floor(math.log10(1 - fraction) + 2)
    return f"{100 * fraction:.{digits}g}%"


def risk(value: float | None, *, rate: bool) -> str:
    """A bound on a risk; on an error `rate` it is a percentage for as long as that makes sense."""
    if rate and value is not None and value <= 1:
        return percent(rounded_up(value, 3))
    return upper(value)


def confidence(delta: float) -> str:
    """1 − δ as a percentage, exactly."""
    return f"{(100 - 100 * Decimal(str(delta))).normalize():f}%"


def measurement(rows: int, repeated: int, error: float | None, rmse: float | None) -> str:
    """What the held-out rows showed, in a sentence."""
    held_out = counted(rows, "held-out row")
    caveat = f", but {repeated:,} of those repeat other rows" if repeated > rows / 10 else ""
    if error is None:
        return f"The model has an RMSE of {number(rmse)} on {held_out}{caveat}."
    return f"The model labelled {percent(1 - error)} of {held_out} correctly{caveat}."


def guarantee(bound: Bound, *, rate: bool, randomized: bool = False, grouped: bool = False) -> str:
    """What a certified bound promises, in a sentence."""
    if bound.value is None or bound.delta is None:
        return "There is no certificate."
    limit = risk(bound.value, rate=rate)
    if bound.vacuous:
        guessing = percent(bound.trivial) if rate else number(bound.trivial)
        trivial = "that of guessing" if rate else "the cap on each error"
        return (
            f"The certificate is vacuous: its bound on the error, {limit}, "
            f"is no better than {trivial}, {guessing}."
        )
    whose = "the randomised predictor's" if randomized else "its"
    where = "a new group of rows" if grouped else "new rows"
    what = f"error rate on {where}"
    if not rate:
        what = f"mean error on {where}, with each error capped at {number(bound.trivial)},"
    return f"With {confidence(bound.delta)} confidence, {whose} {what} is at most {limit}."


def measured_row(error: float | None, rmse: float | None) -> tuple[str, str]:
    if error is None:
        return "Test RMSE", f"{number(rmse)} (measured)"
    return "Test error", f"{percent(error)} (measured)"


def certified_rows(bound: Bound, *, rate: bool) -> list[tuple[str, str]]:
    """A certificate and all that it rests on, as labelled lines."""
    if bound.value is None:
        return [("Risk bound", f"none. {bound.reason}")]
    kind = f"{bound.kind}, δ = {bound.delta:g}" + ", vacuous" * bound.vacuous
    return [
        ("Risk bound", f"{risk(bound.value, rate=rate)} ({kind})"),
        ("Risk bound", f"{bound.name} on {bound.about}."),
        *([("Risk bound", bound.reason)] if bound.reason else []),
        *(("Assumes", sentence(assumption)) for assumption in bound.assumptions),
    ]


def sentence(words: str) -> str:
    """`words` with a capital and a full stop."""
    first = words[0].upper() if words[0].isascii() else words[0]  # δ is not Δ
    return f"{first}{words[1:].rstrip('.')}."


def with_reason(name: str, value: float | None, kind: str, reason: str | None) -> dict[str, Any]:
    """A figure and its kind as strict JSON; in place of one that is not finite, None and why."""
    if value is not None and math.isfinite(value):
        return {name: value, f"{name}_kind": kind}
    why = reason if value is None else "It is too large for a floating-point number."
    return {name: None, f"{name}_kind": kind, f"{name}_reason": why}


def certified_fields(bound: Bound) -> dict[str, Any]:
    """The keys that `fit` and `certify` share in their JSON."""
    fields = with_reason("risk_bound", bound.value, bound.kind, bound.reason)
    return fields | {"delta": bound.delta, "vacuous": bound.vacuous}
