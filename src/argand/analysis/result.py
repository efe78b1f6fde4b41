"""What `analyze` finds, and how it prints."""

import math
from dataclasses import dataclass, field
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from argand.bounds import Kind, LayerNorms
from argand.bounds.network import exp
from argand.display import Printable
from argand.norms import NormBracket


@dataclass(frozen=True)
class Layer:
    """One linear map of a network, and what follows it up to the next."""

    name: str
    kind: str
    norm: NormBracket  # sᵢ
    norm_2_1: float  # bᵢ
    rho: float  # ρᵢ, the Lipschitz constant of the activations and pools that follow
    inputs: int
    outputs: int

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values: a number that is not finite becomes None."""
        return {
            "name": self.name,
            "kind": self.kind,
            "norm_lower": _finite(self.norm.lower),
            "norm_upper": _finite(self.norm.upper),
            "norm_2_1": _finite(self.norm_2_1),
            "rho": _finite(self.rho),
            "inputs": self.inputs,
            "outputs": self.outputs,
        }


@dataclass(frozen=True)
class Figure:
    """A figure for a whole network, kept as its logarithm so that no depth overflows it."""

    title: str
    kind: Kind
    log: float | None  # natural; None where the figure does not exist
    cause: str | None = None  # why it is absent or infinite

    @property
    def value(self) -> float:
        """The figure: infinite if it is absent or overflows, and never rounded to zero."""
        if self.log is None or self.log in (0, -math.inf):
            return math.inf if self.log is None else math.exp(self.log)
        return math.nextafter(exp(self.log) * (1 + 1e-12), math.inf)

    @property
    def reason(self) -> str | None:
        """Why `value` is not a finite number."""
        if math.isfinite(self.value):
            return None
        return self.cause or f"it is {self.text}, which is too large for a floating-point number"

    @property
    def text(self) -> str:
        if self.log is None or math.isinf(self.log):
            return "none" if self.log is None else f"{self.value:g}"
        if abs(self.log) < 700:
            return f"{self.value:.5g}"
        exponent, fraction = divmod(self.log / math.log(10), 1)
        return f"{10**fraction:.5g}e{int(exponent):+d}"

    def to_dict(self) -> dict[str, Any]:
        log10 = None if self.log is None else _finite(self.log / math.log(10))
        return {
            "title": self.title,
            "kind": self.kind,
            "value": _finite(self.value),
            "log10": log10,
            "reason": self.reason,
        }


@dataclass(frozen=True)
class Chain:
    """A network as `argand.bounds` takes it: a map with no weights, then layers."""

    layers: tuple[LayerNorms, ...]
    input_gain: float = 1.0  # ‖f(x)‖ ≤ input_gain·‖x‖ + input_offset before the first layer
    input_offset: float = 0.0
    gap: str | None = None  # why the theorem does not cover the network, if it does not


@dataclass(frozen=True)
class Analysis(Printable):
    """A network's layers and its figures as a whole, for one shape of input, in eval mode."""

    layers: tuple[Layer, ...]
    figures: dict[str, Figure]  # by the names of the properties below
    input_shape: tuple[int, ...]  # of one sample
    width: int  # W, the most entries that a layer takes or gives
    certified: Chain = field(repr=False)
    published: Chain = field(repr=False)

    @property
    def spectral_norm_product(self) -> float:
        """∏ sᵢ from the upper bounds."""
        return self.figures["spectral_norm_product"].value

    @property
    def measured_norm_product(self) -> float:
        """∏ sᵢ from the lower bounds, each within 1e-4 of its norm: the one to plot."""
        return self.figures["measured_norm_product"].value

    @property
    def lipschitz(self) -> float:
        """‖f(x) − f(y)‖ ≤ lipschitz·‖x − y‖ for all x and y, in exact arithmetic."""
        return self.figures["lipschitz"].value

    @property
    def spectral_complexity(self) -> float | None:
        """An upper bound on R_A, or None where the network is not a chain."""
        figure = self.figures["spectral_complexity"]
        return None if figure.log is None else figure.value

    @property
    def published_complexity(self) -> float:
        """R_A as printed: the layers in the order they ran, and ρ = 1 for a discontinuous map."""
        return self.figures["published_complexity"].value

    @property
    def reason(self) -> str | None:
        """Why `spectral_complexity` is infinite or absent."""
        return self.figures["spectral_complexity"].reason

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values. A figure that is not finite is None, with its reason beside it."""
        return {
            "input_shape": list(self.input_shape),
            "width": self.width,
            "layers": [layer.to_dict() for layer in self.layers],
        } | {name: figure.to_dict() for name, figure in self.figures.items()}

    def __rich__(self) -> Group:
        layers = Table(box=None, pad_edge=False, header_style="bold")
        layers.add_column("layer", overflow="fold")
        layers.add_column("kind")
        for title in ("s lower", "s upper", "b", "ρ"):
            layers.add_column(title, justify="right", no_wrap=True)
        for layer in self.layers:
            numbers = layer.norm.lower, layer.norm.upper, layer.norm_2_1, layer.rho
            layers.add_row(Text(layer.name), Text(layer.kind), *(f"{x:.5g}" for x in numbers))
        totals = Table.grid(padding=(0, 2))
        for figure in self.figures.values():
            totals.add_row(Text(figure.title, style="bold"), figure.text, figure.kind)
        causes = dict.fromkeys(figure.cause for figure in self.figures.values() if figure.cause)
        return Group(layers, "", totals, *(Text(f"Note: {cause}.") for cause in causes))


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
