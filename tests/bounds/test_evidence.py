import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from argand import InputError
from argand.bounds import bounded_mean_bound, weigh_evidence


def bound(values, groups=None):
    """The loss is 1 on the row 0, and 0 elsewhere."""
    evidence = weigh_evidence(values[:, None], np.zeros(len(values)), groups)
    return bounded_mean_bound(evidence.mean(values[evidence.rows] == 0), evidence.count)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.integers(2, 4))
def test_pasting_a_file_again_changes_nothing(values, copies):
    values = np.array(values)
    groups = np.arange(len(values)) // 3
    pasted = np.tile(values, copies)
    renamed = np.concatenate([groups + 100 * copy for copy in range(copies)])
    assert bound(pasted) == pytest.approx(bound(values))
    assert bound(pasted, np.tile(groups, copies)) == pytest.approx(bound(values, groups))
    assert bound(pasted, renamed) == pytest.approx(bound(values, groups))


def test_a_common_row_keeps_its_errors():
    assert bound(np.r_[np.zeros(500), np.arange(1, 501)]) > 0.5


def test_copies_of_easy_rows_do_not_dilute_errors():
    values = np.arange(10)
    assert bound(np.r_[values, np.ones(1000)]) == pytest.approx(bound(values))


def test_groups_weigh_the_same_and_missing_names_are_one_group():
    evidence = weigh_evidence(np.arange(6)[:, None], np.zeros(6), [1, 1, 1, 2, np.nan, np.nan])
    assert evidence.count == 3
    assert evidence.mean([0, 0, 0, 1, 0, 0]) == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="one entry for each"):
        weigh_evidence(np.zeros((3, 1)), np.zeros(3), [1])


def test_keys_join_near_copies_but_targets_keep_rows_apart():
    X, y = np.array([[1.0], [1.0001], [1.0]]), np.array(["a", "a", "b"])
    assert weigh_evidence(X, y).count == 3
    evidence = weigh_evidence(X, y, keys=np.zeros(3))
    assert (evidence.count, len(evidence.rows)) == (2, 3)
