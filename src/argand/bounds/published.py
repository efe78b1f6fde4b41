"""The two papers' formulas, as printed. None is a guarantee: docs/proofs.md says why.

Chen, He, Lei and Tao, "Spectral Complexity-scaled Generalization Bound of Complex-valued Neural
Networks"; Xue et al., the supplement to "CosNet: A Generalized Spectral Kernel Network".
"""

import math
from collections.abc import Sequence

import numpy as np

from argand.bounds.bound import Bound
from argand.bounds.means import check_count, check_delta, check_positive
from argand.bounds.network import (
    LayerNorms,
    Network,
    exp,
    log,
    log_spectral_complexity,
    spectral_complexity,
    why_infinite,
)
from argand.errors import InputError

_FIXED_NORMS = "the norms were fixed before the data was seen, which trained weights' are not"
_BOUNDED = "the loss is at most M for every network with these norms and every input"


def matrix_log_covering(
    weight_norm: float,
    data_norm: float,
    inputs: int,
    outputs: int,
    epsilon: float,
    r: float = math.inf,
) -> float:
    """ln N ≤ ⌈a²b²m^(2/r)/ε²⌉·ln(4dm), for {ZA: ‖A‖_{q,s} ≤ a}; Chen et al., Lemma 1.

    r is the exponent conjugate to s, so the (2,1) norm has r = ∞.
    """
    atoms = _maurey_atoms(weight_norm * data_norm * outputs ** (1 / r), epsilon)
    return atoms * math.log(4 * inputs * outputs)


def network_log_covering(network: Network, epsilon: float) -> float:
    """ln N ≤ ‖Z‖²·ln(4W²)·R_A²/ε²; Chen et al., Lemma 2."""
    check_positive(epsilon=epsilon)
    ratio = _scale(network) / epsilon
    return ratio * ratio


def rademacher_bound(network: Network, loss_bound: float) -> float:
    """4M/n^(3/2) + 18·‖Z‖·√(2 ln 2W)·ln(n)·R_A/n; Chen et al., the end of appendix B.3."""
    check_positive(loss_bound=loss_bound)
    return 4 * loss_bound / math.pow(network.n, 1.5) + 18 * _chained(_scale(network), network.n)


def iid_bound(
    network: Network, empirical_risk: float, loss_bound: float, delta: float = 0.05
) -> Bound:
    """Chen et al., Theorem 1 (equation 14), with the empirical risk moved to the right."""
    n = network.n
    terms = {
        "empirical risk": empirical_risk,
        "cut-off": 8 * loss_bound / n**1.5,
        "complexity": 36 * _chained(_scale(network), n),
        "confidence": 3 * loss_bound * _deviation(n, delta),
    }
    assumptions = ("rows are i.i.d.", _FIXED_NORMS, _BOUNDED, "the layers have no biases")
    name, about = "Chen et al., Theorem 1", "the expected loss on a new row"
    return _sum_of(terms, name, about, assumptions, network.layers, loss_bound, delta)


def sequential_bound(
    network: Network, empirical_risk: float, loss_bound: float, delta: float = 0.05
) -> Bound:
    """Chen et al., Theorem 2 (equation 15), with the empirical risk moved to the right."""
    n = network.n
    terms = {
        "empirical risk": empirical_risk,
        "cut-off": 8 * loss_bound / n,
        "complexity": 24 * _chained(_scale(network), n),
        "confidence": loss_bound * _deviation(n, delta),
    }
    gap = "covers of a sample bound covers of a tree, which is false in general"
    name, about = "Chen et al., Theorem 2", "the average conditional risk over the stream"
    assumptions = (gap, _FIXED_NORMS, _BOUNDED)
    return _sum_of(terms, name, about, assumptions, network.layers, loss_bound, delta)


def sample_size(network: Network, loss_bound: float, epsilon: float, delta: float = 0.05) -> float:
    """n ≥ (8/ε³)·(8M + 36·‖Z‖·√(2 ln 2W)·R_A + 3M·√(ln(2/δ)/2))³; Chen et al., Corollary 1.

    It is circular, since ‖Z‖ grows with n. `argand.bounds.sample_size` solves for n.
    """
    check_positive(loss_bound=loss_bound, epsilon=epsilon)
    inner = 8 * loss_bound + 36 * _scale(network) + 3 * loss_bound * _deviation(1, delta)
    return exp(3 * math.log(2 * inner / epsilon))


def cosnet_first_log_covering(
    frequency_l1: float, largest_input: float, inputs: int, features: int, epsilon: float
) -> float:
    """ln N ≤ ⌈‖Ω¹‖₁²·max|x|²/ε²⌉·ln(4·d⁰·dˣ); Xue et al., Theorem 1, part 1."""
    return _maurey_atoms(frequency_l1 * largest_input, epsilon) * math.log(4 * features * inputs)


def cosnet_layer_log_covering(
    phase_l1: float, input_l1: float, inputs: int, outputs: int, epsilon: float
) -> float:
    """ln N ≤ ⌈‖A‖₁²·(π/2)·dˡ·‖Xˡ⁻¹‖₁²/ε²⌉·ln(2·dˡ·dˡ⁻¹ + 1); Xue et al., Theorem 1, part 2."""
    atoms = _maurey_atoms(phase_l1 * input_l1 * math.sqrt(math.pi / 2 * outputs), epsilon)
    return atoms * math.log(2 * outputs * inputs + 1)


def cosnet_bound(
    layers: Sequence[LayerNorms],
    *,
    frequency_l1: float,
    data_l1: float,
    feature_norm: float,
    features: int,
    width: int,
    n: int,
    empirical_risk: float,
    loss_bound: float,
    delta: float = 0.05,
) -> Bound:
    """Xue et al., Theorem 2, in the explicit form of its proof's last display.

    Args:
        layers: One for each layer after Φ, with `spectral` = cₗ = ‖cos A + i sin A‖σ and
            `rows` = bₗ = ‖A‖₁, the sum of the phases' absolute values.
        frequency_l1: a₁ = ‖Ω¹‖₁, the sum of absolute values in [Ω; Ω′; Ω; Ω′].
        data_l1: B = ‖X‖₁, the sum of absolute values in all n inputs.
        feature_norm: ‖X⁰‖, the Frobenius norm of Φ on all n inputs.
        features: d⁰, the number of Φ's outputs. It sets c₁ = ‖Ω²‖σ = 1/√(2d⁰).
    """
    check_count(n)
    t = spectral_complexity(layers) / math.sqrt(2 * features)
    scale = math.hypot(
        math.sqrt(math.log(2 * width**2 + 1) * math.pi / 2 * width) * feature_norm * t,
        math.sqrt(math.log(4 * width**2)) * frequency_l1 * data_l1,
    )
    terms = {
        "empirical risk": empirical_risk,
        "cut-off": 8 * loss_bound / n**1.5,
        "complexity": 24 * 1.5 * _chained(scale, n),
        "confidence": 3 * loss_bound * _deviation(n, delta),
    }
    gap = "a cover of cos(BX) covers cos(B)·X, which is false in general"
    name, about = "Xue et al., Theorem 2", "the expected loss on a new row"
    assumptions = ("rows are i.i.d.", gap, _FIXED_NORMS, _BOUNDED)
    return _sum_of(terms, name, about, assumptions, layers, loss_bound, delta)


def _scale(network: Network) -> float:
    """‖Z‖·√(2 ln 2W)·R_A."""
    complexity = log_spectral_complexity(network.layers)
    if complexity == math.inf:
        return math.inf
    return exp(complexity + log(network.data_norm)) * math.sqrt(2 * math.log(2 * network.width))


def _chained(scale: float, n: int) -> float:
    return scale if math.isinf(scale) else scale * math.log(n) / n


def _deviation(n: int, delta: float) -> float:
    check_delta(delta)
    return math.sqrt(math.log(2 / delta) / (2 * n))


def _maurey_atoms(mass: float, epsilon: float) -> float:
    check_positive(epsilon=epsilon)
    return float(np.ceil((mass / epsilon) * (mass / epsilon)))


def _sum_of(
    terms: dict[str, float],
    name: str,
    about: str,
    assumptions: tuple[str, ...],
    layers: Sequence[LayerNorms],
    loss_bound: float,
    delta: float,
) -> Bound:
    check_positive(loss_bound=loss_bound)
    if not 0 <= terms["empirical risk"] < math.inf:
        raise InputError(f"empirical_risk is a mean of losses; got {terms['empirical risk']}.")
    value = sum(terms.values())
    reason = why_infinite(layers, value)
    return Bound(name, "as published", value, loss_bound, delta, about, assumptions, terms, reason)
