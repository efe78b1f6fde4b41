"""Delimited text as people save it."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from argand.data import lines, read
from argand.errors import InputError

X = [[1.5, -2.25, 1234.5], [0.5, 3.0, -0.125], [2.5, 4.75, 8.0], [-1.0, 0.25, 6.5]]
Y = ["cat", "dog", "cat", "dog"]
HEADER = "width,height,mass,species\n"
BODY = "1.5,-2.25,1234.5,cat\n0.5,3,-0.125,dog\n2.5,4.75,8,cat\n-1,0.25,6.5,dog\n"
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "clean": CLEAN,
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "space after commas": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "decimal commas, no header": EUROPEAN.partition("\n")[2],
    "points of thousands": EUROPEAN.replace("1234", "1.234"),
    "commas of thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("cat\n", "cat\n\n,,,\n  \n"),
    "title": "Animals of 2024, by size\n\n" + CLEAN,
    "title from a spreadsheet": "Animals,,,\n,,,\n" + CLEAN,
    "title, no header": "Animals\n" + BODY,
    "title over spaces": "Sizes of some animals seen\n" + CLEAN.replace(",", " "),
    "settings above": "Rate,1000\nGain,2.5\n2024\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "comments": "# made by hand\n" + CLEAN.replace("2.5,4", "# odd one\n2.5,4"),
    "header by savetxt": "# " + CLEAN,
    "units": HEADER + "cm,cm,kg,\n" + BODY,
    "units in brackets": HEADER + "[cm],[mm],[kg],[-]\n" + BODY,
    "rule": HEADER + "-----------\n" + BODY,
    "two files joined": CLEAN.replace("2.5,4", HEADER + "2.5,4"),
    "totals": CLEAN + "Total,5.75,1248.875,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator, no header": BODY.replace("\n", ",\n"),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.split()),
    "quotes after a space": CLEAN.replace("cat", ' "cat"'),
    "minus sign": CLEAN.replace("-", "−"),
    "pandas' index": "," + HEADER + "".join(f"{7 - i},{r}\n" for i, r in enumerate(BODY.split())),
    "R's row names": HEADER
    + "".join(f"r{i},{r}\n" for i, r in zip("abcd", BODY.split(), strict=True)),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_gives_the_same_table(write, form):
    data = read(write(SAVED[form]))
    assert_array_equal(data.X, X)
    assert data.y.tolist() == Y
    if "no header" not in form:
        assert data.feature_names == ("width", "height", "mass")


def zipped(raw):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.csv", raw)
        archive.writestr("__MACOSX/._rows.csv", b"\0")
    return packed.getvalue()


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("gz", gzip.compress), ("BZ2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_packed_text(write, suffix, pack):
    packed = pack(CLEAN.encode())
    assert_array_equal(read(write(packed, f"rows.csv.{suffix}")).X, X)
    with pytest.raises(InputError, match=f"cut.csv.{suffix}"):
        read(write(packed[:-20], f"cut.csv.{suffix}"))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_by_the_user(write, encoding):
    path = write(CLEAN.replace("cat", "été").encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding).y[0] == "été"


@given(
    values=arrays(
        float, st.tuples(st.integers(2, 6), st.integers(1, 5)), elements=st.floats(-1e30, 1e30)
    ),
    label=st.text(st.characters(categories=["L", "P", "S"]), min_size=1),
    separator=st.sampled_from(",;\t"),
    index=st.booleans(),
)
def test_what_pandas_writes_comes_back_exactly(write, values, label, separator, index):
    frame = pd.DataFrame(values).add_prefix("x")
    frame["label"] = labels = [f"k {label},\n'\"{i % 2}" for i in range(len(values))]
    data = read(write(frame.to_csv(sep=separator, index=index)), decimal=".")
    assert_array_equal(data.X, values)
    assert data.y.tolist() == pd.Series(labels).str.normalize("NFC").tolist()


@pytest.mark.parametrize("separator", ["\t", ",", "  "])
def test_ucr_text_has_its_label_first(write, separator):
    rows = np.array([[-1, 0.5, 1.5, np.nan], [1, 2.5, np.nan, 3], [-1, 4, 5, 6]])
    text = io.StringIO()
    np.savetxt(text, rows, "%.7e", separator)
    data = read(write(text.getvalue(), "Beats_TRAIN.tsv"))
    assert_array_equal(data.X, rows[:, 1:])
    assert (data.y.tolist(), data.y.dtype, data.layout) == ([-1, 1, -1], np.int64, "series")


@pytest.mark.parametrize("first", ["1,2,3,4", "1,nan,,0.5", "cat,1,2,3", "0,0,0,0"])
def test_a_first_row_of_data_is_not_a_header(write, first):
    label = "dog" if first[0] == "c" else "2"
    assert len(read(write(f"{first}\n{label},4,7,5\n{label},9,6,8\n"), target=0).X) == 3


@pytest.mark.parametrize(
    ("header", "label"),
    [("0,1,2,3", "1"), ("0,1,2,3", "a"), ("label,0,1,2", "a"), ("kind,400,402.5,409", "1")],
)
def test_a_header_of_numbers_is_not_data(write, header, label):
    data = read(write(f"{header}\n{label},.5,.6,.7\n{label},.1,.2,.3\n"))
    assert_array_equal(data.X, [[0.5, 0.6, 0.7], [0.1, 0.2, 0.3]])


def test_counting_above_whole_numbers_is_for_the_user_to_settle(write):
    path = write("0,1,2,3\n1,7,4,9\n0,5,5,2\n")
    with pytest.raises(InputError, match=r"line 1.*--header.*--no-header"):
        read(path, target=0)
    assert len(read(path, target=0, header=True).X) == 2
    assert len(read(path, target=0, header=False).X) == 3


@pytest.mark.parametrize(
    "row",
    [
        " (1.0e+00+2.0e+00j), (0.0e+00-3.5e+00j)",
        "(1+2j),-3.5j",
        "(1+2j),(0+-3.5j)",
        "1+2i,0-3.5i",
        "1 + 2i,0 - 3.5i",
        "   1.0000 + 2.0000i   0.0000 - 3.5000i",
        "1+2i;-3,5i",
    ],
)
def test_complex_numbers(write, row):
    data = read(write(f"{row}\n{row}\n"))
    assert_array_equal(data.X, [[1 + 2j, -3.5j]] * 2)
    assert data.y is None


def test_labels_of_a_complex_table_by_numpy(write):
    rows = np.array([[0, 1 + 2j, 3j], [1, 2 - 1j, 0.5], [1, 1j, 2j]])
    text = io.StringIO()
    np.savetxt(text, rows, delimiter=",")
    data = read(write(text.getvalue()))
    assert_array_equal(data.X, rows[:, 1:])
    assert (data.y.tolist(), data.task) == ([0, 1, 1], "classification")


@pytest.mark.parametrize(
    "header", ["I0,Q0,I1,Q1", "a_re,a_im,b_re,b_im", "I,Q,I,Q", "Real 1,Imag 1,Real 2,Imag 2"]
)
def test_named_pairs_are_complex(write, header):
    path = write(f"{header},kind\n1,2,3,4,a\n5,6,7,8,b\n")
    assert_array_equal(read(path).X, [[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]])
    assert read(path, iq=False).X.shape == (2, 4)


def test_pairs_apart_and_pairs_declared(write):
    assert_array_equal(read(write("i0,i1,q0,q1\n1,2,3,4\n")).X, [[1 + 3j, 2 + 4j]])
    assert_array_equal(read(write("a,1,2,3,5\n"), iq=True).X, [[1 + 2j, 3 + 5j]])


def test_unequal_rows_need_to_be_declared(write):
    path = write("1,.5,.6,.7\n2,.1\n1,.2,.3,.4\n2,.1,.2,.3,.4\n")
    with pytest.raises(InputError, match=r"line 2 has 2 value.*--ragged"):
        read(path)
    data = read(path, ragged=True)
    assert np.isfinite(data.X).sum(axis=1).tolist() == [3, 1, 3, 4]
    assert read(write(".5,.6,a\n.1,b\n.2,.3,a\n"), ragged=True).y.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CLEAN.replace("4.75", "4.7S"), r"line 4, column 'height': '4.7S' is not a number"),
        (BODY.replace("-2.25", "oops"), r"line 1, column 1 .*'oops' is not a number"),
        (CLEAN.replace("4.75", "4_75"), "line 4.*not a number"),
        (CLEAN.replace("4.75", ""), r"line 4, column 'height'.*missing"),
        (CLEAN.replace("4.75", "inf"), r"line 4, column 'height'.*infinite"),
        (CLEAN.replace("4.75", "1e999"), r"line 4, column 'height'.*infinite"),
        (CLEAN.replace("8,cat", "8,"), "line 4: the target is missing"),
        (CLEAN.replace("8,cat", "8,cat,9"), "line 4 has 5 value"),
        (BODY.replace("1.5,-2.25,", "1.5,"), "line 1 has 3 value"),
        (CLEAN.replace("8,cat", '8,"cat'), "line 4: a quotation mark is never closed"),
        ("a,b\n" + BODY, "line 1 has 2 names"),
        ("1,.5,.6\n2,nan,nan\n", "line 2: all values are missing"),
        ("a;b\n1,234;1\n2,345;0\n", "line 2: '1,234'.*--decimal"),
        ("a,cost,label\n1,$5,x\n2,$6,y\n", "'cost' holds text"),
        ("1,(0.5),.1\n2,(0.6),.2\n", "holds text"),
    ],
)
def test_faults_are_named_with_their_place(write, text, message):
    with pytest.raises(InputError, match=rf"rows\.csv: .*{message}"):
        read(write(text))


def test_blocks_join_up_and_keep_line_numbers(write, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", 200)
    rows = [[i + 0.5, i / 7, f"two\nlines {i % 3}"] for i in range(100)]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    data = read(write(text.getvalue()))
    assert [[*x, y] for x, y in zip(data.X.tolist(), data.y.tolist(), strict=True)] == rows
    with pytest.raises(InputError, match="line 181, column 0"):
        read(write(text.getvalue().replace("90.5", "x")))


def test_a_late_value_in_an_empty_column_is_not_lost(write, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", 50)
    path = write("1,.5,.6,\n2,.1,.3,\n" * 20 + "1,.5,.6,.7\n")
    with pytest.raises(InputError, match=r"line 41.*--ragged"):
        read(path)
    assert read(path, ragged=True).X[-1].tolist() == [0.5, 0.6, 0.7]
