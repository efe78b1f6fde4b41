"""From any network to its layers' norms, its Lipschitz bound and its generalization bounds."""

from argand.analysis import affine, modules, networks  # noqa: F401  (they register rules)
from argand.analysis.facts import AffineMap, FixedMap, StatedNorms, register
from argand.analysis.guarantees import error_bounds, loss_bounds
from argand.analysis.measure import analyze
from argand.analysis.result import Analysis, Layer
from argand.analysis.watching import ComplexityPenalty, Tracker

__all__ = [
    "AffineMap",
    "Analysis",
    "ComplexityPenalty",
    "FixedMap",
    "Layer",
    "StatedNorms",
    "Tracker",
    "analyze",
    "error_bounds",
    "loss_bounds",
    "register",
]
