"""Which column is what, and what the target means."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from argand.data import means_classes, read
from argand.errors import InputError


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows]) + "\n"


A, B = [0.5, 0.1, 0.7, 0.3, 0.9, 0.2], [1.5, 1.1, 1.7, 1.3, 1.9, 1.2]
CLASSES = [1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("target", ["Kind", "kind", " KIND", 1, "1", -2, "-2", ["Kind"]])
def test_target_by_name_or_position(write, target):
    data = read(write(table(a=A, Kind=CLASSES, b=B)), target=target)
    assert (data.y.tolist(), data.feature_names, data.target_names) == (
        CLASSES,
        ("a", "b"),
        ("Kind",),
    )


def test_a_position_that_is_also_a_name(write):
    path = write("label,0,1,2\n1,.5,.6,.7\n0,.1,.2,.3\n")
    assert read(path, target="0").y.tolist() == [1, 0]
    assert read(path, target=2).y.tolist() == [0.6, 0.2]
    with pytest.raises(InputError, match="'#2' or '#3'"):
        read(path, target="2")


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"a": A, "Label": CLASSES, "b": B}, ("Label",)),
        ({"a": A, "b": B, "c": A}, ("c",)),
        ({"y": A, "a": B, "b": A}, ("y",)),
        ({"x": A, "y": B, "z": A, "pose": CLASSES}, ("pose",)),
        ({"x": A, "y": B, "depth": A}, ("depth",)),
        ({"kind": CLASSES, "t0": A, "t1": B, "t2": A}, ("kind",)),
        ({"x0": A, "x1": B, "y0": A, "y1": B}, ("y0", "y1")),
    ],
)
def test_default_target(write, columns, target):
    data = read(write(table(**columns)))
    assert data.target_names == target
    assert data.X.shape[1] == len(columns) - len(target)
    assert any(target[0] in note and "--target" in note for note in data.notes)


@pytest.mark.parametrize(
    "text",
    [
        table(a=A, label=CLASSES, target=B),
        table(sex="mfmfmf", a=A, rings=CLASSES),
        "3,.5,.6,1\n7,.1,.2,0\n3,.3,.4,0\n",
        "9,1,.5,.6\n4,0,.1,.2\n7,1,.3,.4\n",
    ],
)
def test_rival_targets_are_for_the_user_to_settle(write, text):
    with pytest.raises(InputError, match=r"the target may be .* or .*--target"):
        read(write(text))


def test_an_unknown_column_lists_those_there_are(write):
    with pytest.raises(InputError, match=r"--target.*'c'.*they are 'a', 'b'"):
        read(write(table(a=A, b=B)), target="c")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", [9, 4, 7, 1, 3, 8]),
        ("Unnamed: 0", [9, 4, 7, 1, 3, 8]),
        ("PassengerId", [9, 4, 7, 1, 3, 8]),
        ("run", range(1, 7)),
        ("when", ["2024-01-02"] * 6),
        ("source", ["a.wav", "b.wav", "c.wav", "d.wav", "e.wav", "f.wav"]),
    ],
)
def test_an_index_is_left_out_and_kept_for_the_output(write, name, values):
    data = read(write(table(**{name: values}, a=A, heat_index=B, kind=CLASSES)))
    assert data.feature_names == ("a", "heat_index")
    assert data.ids[name].tolist() == list(map(str, values))
    assert any(f"Left out column {name!r}" in note for note in data.notes)


def test_a_label_is_no_feature_of_another_target(write):
    path = write(table(a=A, label=CLASSES, b=B))
    assert read(path, target="b").feature_names == ("a",)
    assert read(path, target="b", features=["label", "a"]).X[0].tolist() == [1, 0.5]
    assert read(path, drop="a").feature_names == ("b",)


def test_groups(write):
    path = write(table(patient_id=[3, "3.0", 4, 4, "p", "p"], site="aaabbb", a=A, label=CLASSES))
    data = read(path, drop="site")
    assert (data.groups.tolist(), data.feature_names) == (list("3344pp"), ("a",))
    data = read(path, group="site")
    assert (data.groups.tolist(), data.feature_names) == (list("aaabbb"), ("a",))
    assert read(path, group="none", drop="site").groups is None
    users = write(table(UserId=[1, 2, 3, 4, 5, 1], a=A, label=CLASSES))
    assert read(users).groups.tolist() == list("123451")
    assert read(write(table(UserId=range(6), a=A, label=CLASSES))).groups is None
    with pytest.raises(InputError, match="line 3: the group is missing"):
        read(write(table(subject=[1, "", 2, 2, 3, 3], a=A, label=CLASSES)))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "1.0", "-1", "1e0"], [1, 1, -1, 1]),
        (["007", "7", "007", "8"], ["007", "7", "007", "8"]),
        (["NA", "EU", "None", "NA"], ["NA", "EU", "None", "NA"]),
        (["1", "A", "2", "B"], ["1", "A", "2", "B"]),
        (["True", "False", "True", "True"], ["True", "False", "True", "True"]),
        (["猫", "кот", "é", "e\u0301"], ["猫", "кот", "é", "é"]),
        ([2**53 + 1, 2**53, 1, 1], [str(2**53 + 1), str(2**53), "1", "1"]),
    ],
)
def test_labels_keep_their_meaning(write, cells, labels):
    data = read(write(table(a=A[:4], label=cells)))
    assert (data.y.tolist(), data.task) == (labels, "classification")


@pytest.mark.parametrize("cell", ["NA", "12.5kg"])
def test_a_word_among_quantities_is_a_fault_unless_declared(write, cell):
    path = write(table(a=A, b=[*B[:5], cell]))
    with pytest.raises(InputError, match="line 7"):
        read(path)
    assert read(path, task="classification").y[5] == cell


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["a", "b"], True),
        ([-1, 1], True),
        ([3, 5, 8] * 2, True),
        (list(range(1, 19)), True),
        (list(range(60)) * 2, True),
        (list(range(100)), False),
        (list(range(18, 80)) * 10, False),
        ([3, 50, 8, 21], False),
        ([0.5, 1.5] * 9, False),
        ([1j, 2j], False),
        ([[0, 1], [1, 0]], False),
    ],
)
def test_the_rule_for_classes(y, classes):
    assert means_classes(np.array(y)) == classes


def test_the_task_is_told_and_can_be_set(write):
    path = write(table(a=A, grade=CLASSES))
    assert "2 classes; --task regression" in read(path).notes[-1]
    data = read(path, task="regression")
    assert (data.task, data.y.dtype) == ("regression", float)
    halves = read(write(table(a=A, grade=[0.5, "0.50", 1] * 2)), task="classification")
    assert halves.y.tolist() == ["0.5", "0.5", "1.0"] * 2


def test_several_and_complex_targets(write):
    assert_array_equal(read(write(table(a=A, b=B, c=A)), target=["c", "b"]).y, np.c_[A, B])
    z = np.array(A) + 1j * np.array(B)
    path = write(table(in_re=B, in_im=A, out_re=A, out_im=B))
    for target in (None, "out", ["out_re", "out_im"]):
        data = read(path, target=target)
        assert_array_equal(data.y, z)
        assert_array_equal(data.X[:, 0], 1j * z.conj())
    data = read(write(table(a=A, gain=z)))
    assert_array_equal(data.y, z)
    assert data.X.dtype == float


def test_layout(write):
    assert read(write(table(a=A, b=B, label=CLASSES))).layout == "table"
    assert read(write(table(t0=A, t1=B, label=CLASSES))).layout == "vectors"


def test_a_column_of_text_is_shown_by_a_cell_that_is_text(write):
    with pytest.raises(InputError, match=r"such as '\(2.5\)'"):
        read(write("a,b,label\n1,1.5,x\n5,(2.5),y\n3,(3.5),x\n2,(4.5),y\n"))
