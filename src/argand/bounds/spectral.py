"""Chen et al.'s Theorem 1, repaired so that it holds for trained networks.

docs/proofs.md derives each step; the numbers in the docstrings are its sections.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from argand.bounds.bound import Bound
from argand.bounds.means import check_delta, check_positive, checked_losses
from argand.bounds.network import LayerNorms, Network, exp, log_covering_scale, why_infinite
from argand.errors import InputError

_ASSUMPTIONS = (
    "the rows are independent draws from the distribution of new rows; training rows will do",
    "the architecture and its activations were fixed before the rows were seen",
    "the norms are upper bounds, and cover everything that was fitted",
)


def regression_bound(
    network: Network, losses: ArrayLike, loss_bound: float, delta: float = 0.05
) -> Bound:
    """Certify E min(‖F(z) − y‖₂, M) from each row's `losses` ‖F(z) − y‖₂ (section 6).

    M is `loss_bound`. It is paid for like the norms, so it may be chosen on the data.
    """
    check_positive(loss_bound=loss_bound)
    losses = _one_per_row(checked_losses(losses), network, "losses")
    clip, price = _round_up(loss_bound, network)
    risk = float(np.minimum(losses, clip).mean())
    summands, details = _Class(network).terms(risk, clip, 1.0, price, delta)
    about = f"the mean on new rows of the distance to the target, clipped at {loss_bound:g}"
    terms = summands | details | {"clip": clip}
    return _certified(
        "Spectral bound", about, sum(summands.values()), loss_bound, terms, network, delta
    )


def margin_bound(network: Network, margins: ArrayLike, classes: int, delta: float = 0.05) -> Bound:
    """Certify the error rate from each row's margin, F(z)ᵧ − the largest other logit (section 6).

    The ramp loss's width γ is chosen here, and paid for.
    """
    margins = _one_per_row(np.asarray(margins, dtype=float), network, "margins")
    if classes < 2 or not np.isfinite(margins).all():
        raise InputError("A margin bound needs two or more classes, and finite margins.")
    positive = margins[margins > 0]
    widths = np.quantile(positive, np.linspace(0, 1, 33)) if positive.size else [1.0]
    networks = _Class(network)
    candidates = []
    for gamma, price in {_round_up(width, network) for width in widths}:
        ramp = float(np.clip(1 - margins / gamma, 0, 1).mean())
        summands, details = networks.terms(ramp, 1.0, math.sqrt(2) / gamma, price, delta)
        candidates.append((sum(summands.values()), gamma, summands | details | {"margin": gamma}))
    value, _, terms = min(candidates, key=lambda candidate: candidate[:2])
    about = "the error rate on new rows"
    return _certified("Spectral margin bound", about, value, 1 - 1 / classes, terms, network, delta)


def sample_size(
    layers: Sequence[LayerNorms],
    width: int,
    input_norm: float,
    loss_bound: float,
    epsilon: float,
    delta: float = 0.05,
) -> float:
    """How many rows bring the empirical minimiser within `epsilon` of the best network (section 8).

    The class is every network within the norms of `layers`, on inputs with ‖z‖₂ ≤ `input_norm`,
    and the loss is clipped at `loss_bound`. The result is a whole number, or infinite.
    """
    check_positive(width=width, input_norm=input_norm, loss_bound=loss_bound, epsilon=epsilon)
    check_delta(delta)
    scale = _entropy_scale(layers, width, input_norm) / loss_bound

    def enough(n: int) -> bool:
        excess = 2 * _rademacher(scale, n) + 2 * math.sqrt(math.log(2 / delta) / n / 2)
        return loss_bound * excess <= epsilon

    low, high = 0, 10**300
    if not enough(high):
        return math.inf
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


class _Class:
    """The smallest class on the grid that holds a network, and the price of choosing it."""

    def __init__(self, network: Network) -> None:
        self.n, self.price = network.n, 0.0
        layers = []
        for layer in network.layers:
            norms = (layer.spectral, layer.rows, layer.bias)
            (spectral, rows, bias), prices = zip(
                *(_round_up(x, network) for x in norms), strict=True
            )
            layers.append(replace(layer, spectral=spectral, rows=rows, bias=bias))
            self.price += sum(prices)
        self.scale = _entropy_scale(layers, network.width, network.data_norm / math.sqrt(self.n))

    def terms(
        self, risk: float, span: float, slope: float, price: float, delta: float
    ) -> tuple[dict[str, float], dict[str, float]]:
        """The bound's summands and details, for a `slope`-Lipschitz loss in [0, `span`]."""
        check_delta(delta)
        price += self.price
        summands = {
            "empirical risk": risk,
            "complexity": 2 * span * _rademacher(self.scale * slope / span, self.n),
            "confidence": 3 * span * math.sqrt((math.log(2 / delta) + price) / (2 * self.n)),
        }
        return summands, {"rows": self.n, "price of the grid (nats)": price}


def _round_up(value: float, network: Network) -> tuple[float, float]:
    """The next point on the grid {0} ∪ {2^(k/8L)}, and −ln of its share of δ (section 5)."""
    if value == 0 or math.isinf(value):
        return value, math.log(4)
    step = math.log(2) / (8 * len(network.layers))
    k = math.ceil(math.log(value) / step)
    k += exp(k * step) < value  # rounding in the logarithm must not leave the point below
    return exp(k * step), math.log(2 * (abs(k) + 1) * (abs(k) + 2))


def _entropy_scale(layers: Sequence[LayerNorms], width: int, input_norm: float) -> float:
    """κ such that the outputs on n rows have ln N(ε) ≤ n·κ²/ε² (sections 2 and 3)."""
    atoms = min(
        math.sqrt(math.log(roots * width * (width + 1))) / math.cos(math.pi / roots)
        for roots in (4, 8, 16, 32)
    )
    return atoms * exp(log_covering_scale(layers, width, input_norm))


def _rademacher(scale: float, n: int) -> float:
    """Dudley's integral at its best cut-off, for a loss in [0, 1] (section 4)."""
    cut_off = 3 * scale / math.sqrt(n)
    return 4 * cut_off * (1 - math.log(cut_off) if 0 < cut_off < 1 else 1)


def _one_per_row(values: NDArray[np.float64], network: Network, name: str) -> NDArray[np.float64]:
    if values.shape != (network.n,):
        raise InputError(
            f"Expected {network.n} {name}, one for each row; got shape {values.shape}."
        )
    return values


def _certified(
    name: str,
    about: str,
    value: float,
    trivial: float,
    terms: dict[str, float],
    network: Network,
    delta: float,
) -> Bound:
    reason = why_infinite(network.layers, value)
    return Bound(name, "certified", value, trivial, delta, about, _ASSUMPTIONS, terms, reason)
