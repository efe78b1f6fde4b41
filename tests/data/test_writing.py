import csv
import io

import numpy as np
import pytest

from argand.data import write_predictions


def written(*pieces, **keywords):
    text = io.StringIO()
    write_predictions(text, pieces, **keywords)
    return list(csv.reader(io.StringIO(text.getvalue())))


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1"])
def test_a_formula_stays_text(label):
    assert written({label: np.array([label])}) == [["'" + label]] * 2


@pytest.mark.parametrize("label", [-1, -0.5, "-1", "-1e-3", "<script>", 'a,"b"\nc', "猫", "007"])
def test_other_labels_are_unchanged(label):
    assert written({"prediction": np.array([label])}) == [["prediction"], [str(label)]]


def test_terminal_codes_are_spelled_out():
    assert written({"prediction": np.array(["\x1b[2J"])})[1] == ["\\x1b[2J"]


def test_pieces_and_several_targets():
    y = np.array([[0.1, -1 - 2j]], np.complex64)
    header, first, second = written({"prediction": y}, {"prediction": y}, target_names=["a", "b"])
    assert header == ["prediction_a", "prediction_b"]
    assert first == second == ["(0.1+0j)", "(-1-2j)"]


def test_a_failure_leaves_the_earlier_file(tmp_path):
    def pieces():
        yield {"prediction": np.array([2])}
        raise KeyboardInterrupt

    path = tmp_path / "out.csv"
    assert write_predictions(path, [{"prediction": np.array([1])}]) == 1
    with pytest.raises(KeyboardInterrupt):
        write_predictions(path, pieces())
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("out.csv", "prediction\n1\n")
    ]
