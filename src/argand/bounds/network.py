"""A chain of layers as the bounds see it, and its spectral complexity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from argand.bounds.means import check_count
from argand.errors import InputError


@dataclass(frozen=True)
class LayerNorms:
    """Upper bounds that describe one layer, h ↦ σ(Ah + c), on flattened inputs."""

    spectral: float  # s = ‖A‖σ
    rows: float  # b = ‖Aᵀ‖₂,₁, the sum of the norms of A's rows
    lipschitz: float = 1.0  # ρ, for σ: all that lies between this matrix and the next
    bias: float = 0.0  # ‖c‖₂
    output_norm: float | None = None  # a bound on ‖σ(·)‖₂; without one, σ(0) must be 0

    def __post_init__(self) -> None:
        norms = (self.spectral, self.rows, self.lipschitz, self.bias, self.output_norm or 0)
        if not all(norm >= 0 for norm in norms):
            raise InputError(f"Norms are never negative or NaN; got {self}.")


@dataclass(frozen=True)
class Network:
    """A chain of layers, with the size of the sample that it is judged on."""

    layers: Sequence[LayerNorms]
    width: int  # W: the most entries in any flattened input or output of a matrix
    data_norm: float  # ‖Z‖: the Frobenius norm of all n inputs
    n: int

    def __post_init__(self) -> None:
        check_count(self.n)
        if not self.layers or self.width < 1 or not self.data_norm >= 0:
            raise InputError(
                f"A network needs a layer, a width of 1 or more and a data norm of 0 or more; got "
                f"{len(self.layers)} layers, width {self.width} and data norm {self.data_norm}."
            )


def spectral_kernel_layer(frequencies: LayerNorms, features: int, positions: int = 1) -> LayerNorms:
    """CosNet's Φ as a layer, from the norms of its stacked frequencies [Ω; Ω′].

    With M `features`, Φ is 1/√(2M)-Lipschitz in its phases, and has norm at most 1 at each of
    the `positions` where it is applied. A CosNet is this layer, then its folded readout V.
    """
    lipschitz = 1 / math.sqrt(2 * features)
    return replace(frequencies, lipschitz=lipschitz, output_norm=math.sqrt(positions))


def spectral_complexity(layers: Sequence[LayerNorms]) -> float:
    """R_A = ∏ ρᵢsᵢ · (Σ (bᵢ/sᵢ)^⅔)^(3/2); Chen et al., equation 13. Biases play no part."""
    return exp(log_spectral_complexity(layers))


def log_spectral_complexity(layers: Sequence[LayerNorms]) -> float:
    """ln R_A, which stays finite where a deep network's R_A overflows."""
    linear_parts = [replace(layer, bias=0.0, output_norm=None) for layer in layers]
    return log_covering_scale(linear_parts, width=1, input_norm=1.0)


def log_covering_scale(layers: Sequence[LayerNorms], width: int, input_norm: float) -> float:
    """ln C, where C = (Σ (aᵢλᵢ)^⅔)^(3/2) extends `input_norm`·R_A to biases and bounded maps.

    aᵢ = bᵢ·xᵢ₋₁ + √W·‖cᵢ‖ is the mass that layer i's cover must spread, where xᵢ bounds the root
    mean square norm of layer i's outputs. λᵢ is the Lipschitz constant of all that follows Aᵢ.
    """
    sizes = [(layer.spectral, layer.rows, layer.lipschitz, layer.bias) for layer in layers]
    if math.isinf(input_norm) or np.isinf(sizes).any():
        return math.inf
    signal, total = log(input_norm), -math.inf  # ln xᵢ, and ln Σ (aλ)^⅔ over the layers so far
    for layer, (spectral, rows, lipschitz, bias) in zip(
        layers, ([log(size) for size in four] for four in sizes), strict=True
    ):
        mass = np.logaddexp(rows + signal, math.log(width) / 2 + bias)
        total = np.logaddexp(total + 2 / 3 * spectral, 2 / 3 * mass) + 2 / 3 * lipschitz
        signal = lipschitz + np.logaddexp(spectral + signal, bias)
        if layer.output_norm is not None:
            signal = log(layer.output_norm)
    return float(1.5 * total)


def log(x: float) -> float:
    """ln x, with ln 0 = −∞."""
    return math.log(x) if x > 0 else -math.inf


def exp(x: float) -> float:
    """eˣ, with ∞ on overflow."""
    with np.errstate(over="ignore"):
        return float(np.exp(x))


def why_infinite(layers: Sequence[LayerNorms], value: float) -> str | None:
    """The reason to print beside a bound on these layers, if its `value` is not finite."""
    if math.isfinite(value):
        return None
    for number, layer in enumerate(layers, 1):
        if math.isinf(layer.lipschitz):
            return f"the map after layer {number} has no finite Lipschitz constant"
    return "the product of norms is too large for a floating-point number"
