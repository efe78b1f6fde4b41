"""SigMF recordings and raw captures."""

import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from argand.data import limits, read, read_pieces
from argand.errors import InputError

SIGNAL = (np.arange(1000) * (1 + 2j)).astype("<c8")


def burst(start, count, label=None, **more):
    fields = {"core:sample_start": start, "core:sample_count": count, **more}
    return fields | ({"core:label": label} if label else {})


BURSTS = [burst(0, 100, "qpsk"), burst(200, 250, "fsk"), burst(440, 100, "fsk"), burst(700, 100)]


@pytest.fixture
def record(write):
    def record(annotations=BURSTS, samples=SIGNAL, name="a", captures=(), **fields):
        info = {"core:datatype": "cf32_le", "core:version": "1.2.0"}
        info |= {f"core:{key}": value for key, value in fields.items()}
        captures = list(captures) or [{"core:sample_start": 0}]
        write(samples.tobytes(), f"{name}.sigmf-data")
        meta = {"global": info, "captures": captures, "annotations": annotations}
        return write(json.dumps(meta), f"{name}.sigmf-meta")

    return record


def test_annotations_give_labelled_windows(record):
    data = read(record())
    assert_array_equal(data.X, [SIGNAL[start : start + 100] for start in (0, 200, 300, 440)])
    assert data.y.tolist() == ["qpsk", "fsk", "fsk", "fsk"]
    assert data.ids["sample_start"].tolist() == [0, 200, 300, 440]
    assert any("Left out 1 annotation" in note for note in data.notes)


def test_one_recording_is_one_group_unless_the_user_says_otherwise(record):
    data = read(record())
    assert len(set(data.groups)) == 1
    assert any("--group annotation" in note for note in data.notes)
    bursts = read(record(), group="annotation")
    first, *overlapping = bursts.groups
    assert len(set(overlapping)) == 1 and first not in overlapping
    assert_array_equal(read(record(), schema=bursts.schema).groups, bursts.groups)


def test_a_group_follows_the_samples_and_not_the_name(record, tmp_path):
    record(name="all/a"), record(name="all/copy"), record(samples=-SIGNAL, name="all/sub/a")
    groups = read(tmp_path / "all").groups[::4]
    assert groups[0] == groups[1] != groups[2]


def test_labels_and_groups_from_other_keys(record):
    path = record(
        [burst(0, 64, **{"my:snr": 2.5, "my:day": 1}), burst(64, 64, **{"my:snr": -1, "my:day": 2})]
    )
    data = read(path, target="my:snr", group="my:day")
    assert (data.y.tolist(), data.groups.tolist()) == ([2.5, -1], ["1", "2"])
    assert read(path, schema=data.schema).y.tolist() == [2.5, -1]
    assert data.task == "regression"


@pytest.mark.parametrize(("kind", "suffix"), [("tar", ""), ("gztar", ".gz"), ("zip", ".zip")])
def test_archives(record, tmp_path, kind, suffix):
    expected = read(record(name="in/a/a"))
    packed = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "in")
    data = read(shutil.move(packed, tmp_path / f"a.sigmf{suffix}"))
    assert_array_equal(data.X, expected.X)
    assert_array_equal(data.groups, expected.groups)


@pytest.mark.parametrize(
    ("datatype", "stored"),
    [("ci16_le", "<i2"), ("ci16_be", ">i2"), ("cu8", "u1"), ("ri8", "i1"), ("cf32_be", ">f4")],
)
def test_samples_agree_with_the_sigmf_library(record, datatype, stored):
    sigmf = pytest.importorskip("sigmf")
    path = record([], np.arange(-100, 100).astype(stored), datatype=datatype, num_channels=2)
    assert_array_equal(read(path).X[0], sigmf.fromfile(path).read_samples().T)


def test_offset_header_bytes_and_an_open_annotation(record):
    captures = [{"core:sample_start": 5000, "core:header_bytes": 8}, {"core:sample_start": 5100}]
    path = record([{"core:sample_start": 5020, "core:label": "a"}], captures=captures, offset=5000)
    assert_array_equal(read(path).X, [SIGNAL[21:101]])


def test_a_new_capture_is_cut_to_the_model_s_window(record, write, monkeypatch):
    schema = read(record()).schema
    monkeypatch.setattr(limits, "PIECE_VALUES", 300)
    table = "I,Q\n" + "".join(f"{z.real},{z.imag}\n" for z in SIGNAL[:950])
    raw = write(SIGNAL[:950].tobytes(), "new.cf32")
    for path in (record([], SIGNAL[:950], "new"), raw, write(table)):
        pieces = list(read_pieces(path, schema=schema))
        assert_array_equal(np.concatenate([p.X for p in pieces]), SIGNAL[:900].reshape(9, 100))
        assert pieces[-1].ids["sample_start"][-1] == 800
        assert any("Left out 50 samples" in note for note in pieces[-1].notes)
    assert len(list(read_pieces(raw, schema=schema))) == 3


def test_a_short_burst_is_padded(record):
    data = read(record([burst(0, 10, "a"), burst(100, 64, "b")]))
    assert np.isfinite(data.X).sum(axis=1).tolist() == [10, 64]


def test_raw_captures(write):
    raw = np.array([16384, -32768, 0, 8192], "<i2").tobytes()
    assert read(write(raw, "a.ci16")).X.tolist() == [[0.5 - 1j, 0.25j]]
    assert read(write(raw, "a.dat"), datatype="ci16", window=1).X.shape == (2, 1)
    with pytest.raises(InputError, match="--datatype"):
        read(write(raw, "a.bin"))
    with pytest.raises(InputError, match="cut short"):
        read(write(raw[:-1], "a.ci16"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"annotations": [burst(900, 10**12, "a")]}, "annotation 0: .*holds 1,000"),
        ({"annotations": [burst(-1, 10, "a")]}, "core:sample_start"),
        ({"datatype": "cf33"}, "no sample type"),
        ({"num_channels": 10**15}, "whole"),
        ({"dataset": "../other"}, "beside the metadata"),
        ({"dataset": "absent"}, "'absent' is missing"),
        ({"annotations": [burst(0, 1000, "a")] * 5000}, "past the limit"),
    ],
)
def test_faults(record, arguments, message):
    with pytest.raises(InputError, match=message):
        read(record(**arguments))
