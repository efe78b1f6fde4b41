"""The inverse square root of a 2×2 covariance, in plain arithmetic for torch and Numba alike."""

from typing import Any


def inverse_root(rr: Any, ri: Any, ii: Any, eps: float) -> tuple[Any, Any, Any]:
    """The entries rr, ri and ii of (V + εI)^(−½), from those of V."""
    trace, determinant = rr + ii, rr * ii - ri * ri
    # Rounding can leave a rank-one V with a negative eigenvalue. Lift that back to 0.
    ridge = eps - determinant * (determinant < 0) / (trace + eps)
    root_determinant = (determinant * (determinant > 0) + eps * (trace + eps)) ** 0.5
    scale = root_determinant * (trace + 2 * (ridge + root_determinant)) ** 0.5
    shift = ridge + root_determinant
    return (ii + shift) / scale, -ri / scale, (rr + shift) / scale
