"""Each certified bound against a known true risk. `python -m benchmarks.coverage` runs more."""

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import coverage

TRIALS = {
    coverage.held_out_errors: 1000,
    coverage.held_out_losses: 1000,
    coverage.stream: 100,
    coverage.spectral_margins: 3,
    coverage.spectral_regression: 20,
    coverage.pac_bayes_series: 5,
    coverage.pac_bayes_table: 5,
}


@pytest.mark.parametrize("random_labels", [False, True], ids=["real", "random"])
@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial.__name__)
def test_violations_stay_within_delta(trial, random_labels):
    bound, risk = coverage.simulate(trial, TRIALS[trial], random_labels)
    assert np.sum(bound < risk) <= binom.ppf(0.95, len(bound), coverage.DELTA)
    if not random_labels:  # a bound of 1 would pass the test above
        assert bound.mean() < 0.5
