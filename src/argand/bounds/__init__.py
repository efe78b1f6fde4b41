"""Generalization bounds: formulas from numbers to numbers, without torch."""

from argand.bounds import published
from argand.bounds.bound import Bound, Kind, rounded_up
from argand.bounds.evidence import Evidence, weigh_evidence
from argand.bounds.means import bounded_mean_bound, check_delta, clopper_pearson, kl_inverse
from argand.bounds.network import (
    LayerNorms,
    Network,
    log_spectral_complexity,
    spectral_complexity,
    spectral_kernel_layer,
)
from argand.bounds.pac_bayes import pac_bayes_bound
from argand.bounds.sequential import stream_bound
from argand.bounds.spectral import margin_bound, regression_bound, sample_size

__all__ = [
    "Bound",
    "Evidence",
    "Kind",
    "LayerNorms",
    "Network",
    "bounded_mean_bound",
    "check_delta",
    "clopper_pearson",
    "kl_inverse",
    "log_spectral_complexity",
    "margin_bound",
    "pac_bayes_bound",
    "published",
    "regression_bound",
    "rounded_up",
    "sample_size",
    "spectral_complexity",
    "spectral_kernel_layer",
    "stream_bound",
    "weigh_evidence",
]
