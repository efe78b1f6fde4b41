"""A certificate for dependent rows, from predicting each one before learning from it."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import logsumexp

from argand.bounds.bound import Bound
from argand.bounds.means import check_count, check_delta, check_positive, checked_losses, largest

# The bets that are mixed: large ones suit short streams and rare losses, small ones long streams.
_RATES = 2.0 ** np.arange(-12, 3.5, 0.5)


def stream_bound(losses: Iterable[float], loss_bound: float = 1.0, delta: float = 0.05) -> Bound:
    """Certify the average conditional risk over a stream (docs/proofs.md, section 9).

    Each loss comes from a prediction made before its row was learned from, and is clipped at
    `loss_bound`. The rows may depend on each other and drift. The bound holds at all lengths at
    once, so it may be watched as the stream grows, and the stream stopped at will.
    """
    check_delta(delta)
    check_positive(loss_bound=loss_bound)
    scaled = np.minimum(checked_losses(np.fromiter(losses, float)) / loss_bound, 1)
    n = len(scaled)
    check_count(n)
    mean = float(scaled.mean())

    def plausible(risk: float) -> bool:
        wealth = -n * (_RATES * mean + np.log1p(risk * np.expm1(-_RATES)))
        return bool(logsumexp(wealth) <= math.log(len(_RATES) / delta))

    return Bound(
        name="Sequential bound",
        kind="certified",
        value=loss_bound * largest(plausible, mean),
        trivial=loss_bound,
        delta=delta,
        about=(
            f"the expected loss, clipped at {loss_bound:g}, of each prediction given the rows "
            "before it, averaged over this stream; not the risk of the final model on later rows"
        ),
        assumptions=(
            "each prediction was made before its row was used for anything",
            "the clip was fixed before the stream was seen",
        ),
        terms={"mean loss": loss_bound * mean, "rows": n},
    )
