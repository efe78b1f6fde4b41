"""Long signals that come as a table, with a row for each sample."""

import numpy as np
import pytest

from argand.data import read, read_pieces
from argand.errors import InputError

STRETCHES = ["ann,walk"] * 5 + ["ann,sit"] * 4 + ["bo,sit"] * 9
LOG = "subject,label,ax,ay\n" + "".join(f"{s},{k}.5,-{k}.5\n" for k, s in enumerate(STRETCHES))


def test_no_window_spans_two_groups_or_classes(write):
    data = read(write(LOG), window=4)
    assert data.ids["sample_start"].tolist() == [0, 5, 9, 13]
    assert data.X[1].tolist() == [[5.5, 6.5, 7.5, 8.5], [-5.5, -6.5, -7.5, -8.5]]
    assert data.y.tolist() == ["walk", "sit", "sit", "sit"]
    assert data.groups.tolist() == ["ann", "ann", "bo", "bo"]
    [piece] = read_pieces(write(LOG), schema=data.schema)
    assert piece.ids["sample_start"].tolist() == [0, 4, 9, 13]


def test_a_group_in_another_case_cuts_no_window_short(write):
    typed = write(LOG.replace("bo,sit,11", "Bo,sit,11"))
    data = read(typed, window=4)
    assert data.ids["sample_start"].tolist() == [0, 5, 9, 13]
    [piece] = read_pieces(typed, schema=data.schema)
    assert piece.ids["sample_start"].tolist() == [0, 4, 9, 13]


def test_a_response_keeps_its_groups(write):
    data = read(write(LOG), target="ay", window=4)
    assert (data.y == -data.X).all()
    assert data.groups.tolist() == ["ann", "ann", "bo", "bo"]


def test_without_groups_all_windows_are_one_draw(write):
    assert len(set(read(write(LOG), drop="subject", window=4).groups)) == 1


def test_what_cannot_be_cut(write):
    with pytest.raises(InputError, match="has 9 samples, but a window takes 10"):
        read(write(LOG), window=10)
    with pytest.raises(InputError, match="series already"):
        read(write("1,.1,.5,.3,.2\n" * 5 + "2,.4,.1,.3,.2\n" * 5), window=2)


@pytest.mark.parametrize("name", ["time", "Time (s)", "t_ms"])
def test_a_clock_is_neither_a_channel_nor_the_target(write, name):
    path = write(f"{name},I,Q\n" + "".join(f"{k / 8},{k}.5,1.5\n" for k in range(8)))
    for window in (None, 4):
        data = read(path, window=window)
        assert data.y is None
        assert data.X.ravel().tolist() == [k + 0.5 + 1.5j for k in range(8)]


def test_a_measured_time_stays_a_feature(write):
    table = "time,mass,label\n" + "".join(f"{k * 5 % 8}.5,{k}.5,{k % 2}\n" for k in range(8))
    assert read(write(table)).feature_names == ("time", "mass")


def test_windows_to_predict_keep_to_the_groups_of_an_array(tmp_path):
    np.savez(tmp_path / "log.npz", X=np.arange(14.0), y=np.ones(14) / 2, groups=[0] * 5 + [1] * 9)
    data = read(tmp_path / "log.npz", window=4)
    [piece] = read_pieces(tmp_path / "log.npz", schema=data.schema)
    assert piece.X[:, 0].tolist() == data.X[:, 0].tolist() == [0, 5, 9]
