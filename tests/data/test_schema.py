"""Later files, read to match a training file."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from argand.data import lines, read, read_pieces, schema_for
from argand.errors import InputError

TABLE = "id,Width,fly ash,label\n7,.5,1.5,1\n9,.6,1.6,2\n4,.7,1.7,1\n"
UCR = "1\t.5\t.6\t.7\n2\t.1\t.2\t.3\n1\t.4\t.8\t.9\n"


@pytest.fixture
def after(write):
    """Read one text with the schema of another, which has been through JSON."""

    def after(training, later, name="rows.csv", fit=None, **options):
        schema = read(write(training, "train/" + name), **fit or {}).schema
        return read(write(later, name), schema=json.loads(json.dumps(schema)), **options)

    return after


@pytest.mark.parametrize(
    ("later", "y"),
    [
        ("label,FLY_ASH,width\n2.0,3,4\n", [2]),
        ("fly ash;extra;Width\n3,0;text;4,0\n", None),
        ("Width,fly ash,label\n4,3,\n", None),
        ("Width,fly ash,label\n4,3,?\n", None),
        ("4,3\n", None),
        ("4,3,2\n", [2]),
        ("8,4,3,2\n", [2]),
    ],
)
def test_columns_match_by_name_or_else_by_width(after, later, y):
    data = after(TABLE, later)
    assert data.X.tolist() == [[4, 3]]
    assert data.y is None if y is None else data.y.tolist() == y


def test_an_absent_column_is_named(after):
    with pytest.raises(InputError, match=r"needs 'fly ash'.*--features"):
        after(TABLE, "width,ash\n4,3\n")
    assert after(TABLE, "ash,w\n3,4\n", features=["w", "ash"]).X.tolist() == [[4, 3]]


def test_ucr_rows_with_and_without_labels(after):
    assert after(UCR, "2\t.4\t.5\t.6\n").y.tolist() == [2]
    data = after(UCR, ".4\t.5\t.6\n.1\t.2\t.3\n")
    assert (data.X.shape, data.y) == ((2, 3), None)


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (".1\t.2\n", "2 values, but the model takes 3"),
        ("1\t.1\t.2\n2\t.3\t.4\n", "looks like labels.*--target none"),
        (".1\t.2\t.3\t.4\n", "should hold labels"),
        ("1\t1j\t2j\t3j\n", "complex"),
    ],
)
def test_a_wrong_width_is_never_taken_for_a_label(after, later, message):
    with pytest.raises(InputError, match=message):
        after(UCR, later)


@pytest.mark.parametrize(
    ("training", "later", "labels"),
    [
        (["007", "x"], ["007", "7"], ["007", "007"]),
        (["1", "a"], ["1", "1.0"], ["1", "1"]),
        (["NA", "EU"], ["NA", "NA"], ["NA", "NA"]),
        (["True", "False"], ["TRUE", "false"], ["True", "False"]),
        (["1.0", "2.0"], ["1", "3"], [1, 3]),
    ],
)
def test_labels_come_out_as_in_training(after, training, later, labels):
    texts = ("a,label\n" + "".join(f".5,{y}\n" for y in ys) for ys in (training, later))
    assert after(*texts).y.tolist() == labels


def test_options_carry_over_and_new_ones_win(after):
    training = "a,grade,site,b\n.5,1,x,.1\n.6,2,y,.2\n"
    fit = {"target": "grade", "task": "regression", "group": "site"}
    data = after(training, "b,a,site,grade\n.3,.7,z,1\n", fit=fit)
    assert (data.X.tolist(), data.task, data.groups.tolist()) == ([[0.7, 0.3]], "regression", ["z"])
    later = "a,b,grade\n.7,.3,1\n"
    with pytest.raises(InputError, match="came in groups"):
        after(training, later, fit=fit)
    assert after(training, later, fit=fit, group="none").groups is None
    assert after(training, later, fit=fit, target="none").y is None


def test_pairs_carry_over(after):
    data = after("I0,Q0,I1,Q1,label\n1,2,3,4,a\n", "q1,i1,q0,i0\n4,3,2,1\n")
    assert data.X.tolist() == [[1 + 2j, 3 + 4j]]
    assert after("I,Q,I,Q,label\n1,2,3,4,a\n", "I,Q,I,Q\n1,2,3,4\n").X.tolist() == data.X.tolist()


def test_unequal_series_may_be_shorter_or_longer(after):
    training, fit = "1,.5,.6,.7\n2,.1\n1,.2,.3,.4\n", {"ragged": True}
    assert_array_equal(after(training, "2,.5,.6\n", fit=fit).X, [[0.5, 0.6, np.nan]])
    data = after(training, ".1,.2,.3,.4\n", fit=fit)
    assert (data.X.shape, data.y) == ((1, 4), None)


def test_formats_mix(write):
    arff = "@attribute t0 real\n@attribute t1 real\n@attribute t2 real\n@attribute c {1,2}\n@data\n"
    for training in (
        write(arff + ".1,.2,.3,1\n.4,.5,.6,2\n", "a.arff"),
        write("@classLabel true 1 2\n@data\n.1,.2,.3:1\n.4,.5,.6:2\n", "a.ts"),
    ):
        schema = read(training).schema
        data = read(write(UCR), schema=schema)
        assert (data.X[0].tolist(), data.y.tolist()) == ([0.5, 0.6, 0.7], [1, 2, 1])
        assert read(write("3,4,7\n"), schema=schema).y is None


def test_a_schema_for_a_model_fitted_on_arrays(write):
    classes = np.array(["1", "2"])
    schema = schema_for((1, 3), complex=False, task="classification", classes=classes)
    data = read(write(UCR), schema=schema)
    assert (data.X.shape, data.y.tolist()) == ((3, 1, 3), ["1", "2", "1"])
    schema = schema_for((2,), complex=False, task="regression", feature_names=["b", "a"])
    data = read(write("a,out,b\n1,2,3\n"), schema=schema)
    assert (data.X.tolist(), data.y.tolist()) == ([[3, 1]], [2])


def test_pieces_are_small_and_pass_over_the_target(write, monkeypatch):
    schema = read(write(TABLE)).schema
    monkeypatch.setattr(lines, "_BLOCK", 100)
    rows = "".join(f"r{i},{i}.5,1,{'?' if i % 2 else 'new'}\n" for i in range(200))
    pieces = list(read_pieces(write("id,width,fly ash,label\n" + rows), schema=schema))
    assert max(len(piece.X) for piece in pieces) < 15
    assert_array_equal(np.concatenate([piece.X[:, 0] for piece in pieces]), np.arange(200) + 0.5)
    assert pieces[-1].ids["id"][-1] == "r199"


def test_a_newer_schema_is_refused(write):
    with pytest.raises(InputError, match="version 99"):
        read(write(UCR), schema={"version": 99})
