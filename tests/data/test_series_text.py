"""The .ts and ARFF formats."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from argand.data import read
from argand.errors import InputError

nan = np.nan
RELATIONAL = (
    "@relation r\n@attribute s relational\n@attribute t0 numeric\n@attribute t1 numeric\n@end s\n"
    "@attribute c {a,'b c'}\n@data\n"
)


def test_ts_with_channels_gaps_and_unequal_lengths(write):
    text = "# note\n@problemName p\n@CLASSLABEL True Up down\n@data\n1,2,3:4,?,6:Up\n\n7:8,9:down\n"
    data = read(write(text, "a.ts"))
    assert_array_equal(data.X, [[[1, 2, 3], [4, nan, 6]], [[7, nan, nan], [8, 9, nan]]])
    assert (data.y.tolist(), data.layout) == (["Up", "down"], "series")


def test_ts_states_its_task(write):
    data = read(write("@targetLabel true\n@data\n1,2:0\n3,4:1\n", "a.ts"))
    assert (data.X.shape, data.task) == ((2, 2), "regression")
    assert read(write("@classLabel false\n@data\n1,2:3,4\n", "a.ts")).y is None


def test_ts_with_time_stamps(write):
    head = "@timeStamps true\n@classLabel true 1\n@data\n"
    data = read(write(head + "(2007-01-01 00:00:00,2.5),(2007-01-01 00:01:00,3):1\n", "a.ts"))
    assert data.X.tolist() == [[2.5, 3]]


def test_flat_arff(write):
    text = (
        "% note\n@RELATION r\n@ATTRIBUTE 'sepal length' REAL\n@attribute b\tnumeric\n"
        "@attribute kind{'x, y',z}\n@DATA\n1.5, 2, 'x, y'\n% more\n3,4,z\n"
    )
    data = read(write(text, "a.arff"))
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, 2], [3, 4]], ["x, y", "z"])
    assert data.feature_names == ("sepal length", "b")
    assert read(write(text, "a.arff"), target="b", drop="kind").task == "regression"


def test_relational_arff(write):
    data = read(write(RELATIONAL + "'1,2\\n3,?',a\n\"5,6\\n7,8\", 'b c'\n", "a.arff"))
    assert_array_equal(data.X, [[[1, 2], [3, nan]], [[5, 6], [7, 8]]])
    assert data.y.tolist() == ["a", "b c"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ts", "@classLabel true a\n1,2:a\n", "line 2.*above the line @data"),
        ("a.ts", "@classLabel true a\n@data\n", "no rows"),
        ("a.ts", "@classLabel true a\n@data\n1,2\n", "line 3 has no label"),
        ("a.ts", "@classLabel true a\n@data\n1,x:a\n", "line 3: 'x' is not a number"),
        ("a.ts", "@classLabel true a\n@data\n1:2:a\n1:a\n", "line 4 has 1 channel"),
        ("a.ts", "@equalLength true\n@seriesLength 9999999999\n@data\n1,2\n", "@seriesLength"),
        ("a.arff", RELATIONAL + "'1,2\\n3,4'\n", "line 8"),
        ("a.arff", RELATIONAL + "'1,2',a\n'3,4',?\n", "line 9: the target is missing"),
        ("a.arff", "@attribute a real\n@attribute b real\n@data\n1,2,3\n", "2 attributes"),
        ("a.arff", "@attribute a real\n@data\n{0 1}\n", "sparse"),
    ],
)
def test_faults(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text, name))


def test_two_channels_declared_complex(write):
    path = write("@classLabel true a b\n@data\n1,2,3:4,5,6:a\n0,1,0:1,0,1:b\n", "iq.ts")
    assert read(path, iq=True).X.tolist() == [[1 + 4j, 2 + 5j, 3 + 6j], [1j, 1, 1j]]
