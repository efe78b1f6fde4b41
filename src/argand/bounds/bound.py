"""The record of one bound: its figure, its kind, and what it rests on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import Any, Literal, Self

from rich.table import Table
from rich.text import Text

from argand.display import Printable

Kind = Literal["certified", "measured", "as published"]


@dataclass(frozen=True)
class Bound(Printable):
    """An upper bound on a risk. One that is absent or infinite has a `reason`."""

    name: str
    kind: Kind
    value: float | None  # None where no bound can be given
    trivial: float  # what can be had with no data: the loss's range, or the error of guessing
    delta: float | None = None  # the probability that the bound fails
    about: str = ""  # the quantity that is bounded, and the predictor that it belongs to
    assumptions: tuple[str, ...] = ()
    terms: Mapping[str, float] = field(default_factory=dict)  # what the value was made from
    reason: str | None = None

    def __post_init__(self) -> None:
        if self.reason is None and _finite(self.value) is None:
            raise ValueError(f"The bound {self.name!r} is {self.value}, so it needs a reason.")

    @property
    def vacuous(self) -> bool:
        """Whether the bound is no better than the trivial one."""
        return self.value is None or not self.value < self.trivial

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values: a number that is not finite becomes None."""
        return {
            "name": self.name,
            "kind": self.kind,
            "value": _finite(self.value),
            "trivial": _finite(self.trivial),
            "vacuous": self.vacuous,
            "delta": _finite(self.delta),
            "about": self.about,
            "assumptions": list(self.assumptions),
            "terms": {name: _finite(term) for name, term in self.terms.items()},
            "reason": self.reason,
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Undo `to_dict`. An infinite value comes back as an absent one, with its reason."""
        return cls(
            name=fields["name"],
            kind=fields["kind"],
            value=fields["value"],
            trivial=_infinite_if_absent(fields["trivial"]),
            delta=fields["delta"],
            about=fields["about"],
            assumptions=tuple(fields["assumptions"]),
            terms={name: _infinite_if_absent(term) for name, term in fields["terms"].items()},
            reason=fields["reason"],
        )

    def __rich__(self) -> Table:
        verdict = "none" if self.value is None else f"at most {rounded_up(self.value):.4g}"
        verdict += f" ({self.kind}" + ("" if self.delta is None else f", δ = {self.delta:g}") + ")"
        if self.vacuous and self.value is not None:
            verdict += f"; vacuous, since the trivial bound is {self.trivial:.4g}"
        rows = [(self.name, verdict), ("about", self.about), ("reason", self.reason or "")]
        rows += [(f"  {name}", f"{term:.6g}") for name, term in self.terms.items()]
        rows += [("assumes", assumption) for assumption in self.assumptions]
        table = Table.grid(padding=(0, 2))
        for label, text in rows:
            if text:
                table.add_row(Text(label, style="bold"), Text(text))
        return table


def _finite(number: float | None) -> float | None:
    return float(number) if number is not None and math.isfinite(number) else None


def _infinite_if_absent(number: float | None) -> float:
    return math.inf if number is None else number


def rounded_up(value: float, digits: int = 4) -> float:
    """`value` to this many significant digits. A bound that is rounded down is no longer one."""
    return float(Context(prec=digits, rounding=ROUND_CEILING).create_decimal(str(value)))
