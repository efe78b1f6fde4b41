"""Norms of linear layers, taken as whole operators on a given input size."""

from argand.norms.bracket import NormBracket, bracket, operator_norm
from argand.norms.layers import linear_map
from argand.norms.linear import LinearMap
from argand.norms.rows import norm_2_1

__all__ = ["LinearMap", "NormBracket", "bracket", "linear_map", "norm_2_1", "operator_norm"]
