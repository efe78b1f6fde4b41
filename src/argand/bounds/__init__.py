"""Generalization bounds: formulas from numbers to numbers, without torch."""

from argand.bounds.bound import Bound, Kind
from argand.bounds.means import bounded_mean_bound, check_delta, clopper_pearson, kl_inverse

__all__ = ["Bound", "Kind", "bounded_mean_bound", "check_delta", "clopper_pearson", "kl_inverse"]
