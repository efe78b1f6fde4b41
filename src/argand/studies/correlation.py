"""Whether two curves over epochs move together."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

_WINDOW = 9


def spearman(a: ArrayLike, b: ArrayLike) -> tuple[float, float]:
    """Spearman's ρ and its two-sided p-value; NaN for under three pairs, or a constant side."""
    if min(np.unique(a).size, np.unique(b).size) < 2 or np.size(a) < 3:
        return math.nan, math.nan
    result = stats.spearmanr(a, b)
    return float(result.statistic), float(result.pvalue)


def correlations(a: ArrayLike, b: ArrayLike) -> dict[str, float]:
    """ρ and p of the curves, of their changes, and of their changes about the local trend.

    Any two rising curves pass the first test. They pass the second only if they also slow down
    together, as most training curves do. The third removes that too, with a running mean.
    """
    curves = pd.DataFrame({"a": a, "b": b})
    changes = curves.diff().dropna()
    detrended = (changes - changes.rolling(_WINDOW, center=True).mean()).dropna()
    figures = {}
    for prefix, pair in {"": curves, "changes_": changes, "detrended_": detrended}.items():
        figures[f"{prefix}rho"], figures[f"{prefix}p"] = spearman(pair["a"], pair["b"])
    return figures
