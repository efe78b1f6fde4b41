"""NumPy, MATLAB, IDX and image files."""

import gzip
import struct

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from PIL import Image

from argand.data import limits, read, read_pieces
from argand.errors import InputError

rng = np.random.default_rng(0)
Z = rng.normal(size=(6, 5)) + 1j * rng.normal(size=(6, 5))
Y = np.array([0, 1, 2, 0, 1, 2])
PIXELS = rng.integers(256, size=(6, 3, 8, 9), dtype=np.uint8)


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        np.savez_compressed(tmp_path / "a.npz", **arrays)
        return tmp_path / "a.npz"

    return save


def test_npy_with_labels_in_a_column_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PIECE_VALUES", 12)
    np.save(tmp_path / "x.npy", np.asfortranarray(np.c_[Y, Z.real], ">f8"))
    np.save(tmp_path / "y.npy", Y.astype("S1"))
    data = read(tmp_path / "x.npy", target=0)
    assert_array_equal(data.X, Z.real)
    assert_array_equal(data.y, Y)
    assert data.X.flags.writeable and data.X.dtype.isnative
    assert_array_equal(read(tmp_path / "x.npy", target="y.npy").y, Y)
    pieces = [piece.X for piece in read_pieces(tmp_path / "x.npy", schema=data.schema)]
    assert len(pieces) == 3
    assert_array_equal(np.concatenate(pieces), Z.real)


def test_npz_by_customary_names(npz):
    data = read(npz(X=Z, labels=np.eye(3)[Y], groups=Y // 2, rate=5))
    assert_array_equal(data.X, Z)
    assert_array_equal(data.y, Y)
    assert data.groups.tolist() == list("001001")


@pytest.mark.parametrize("array", [None, "x_train"])
def test_npz_with_splits(npz, array):
    path = npz(x_train=Z[:4], y_train=Y[:4], x_test=Z[4:], y_test=Y[4:])
    train = read(path, array=array)
    test = read(path, schema=train.schema)
    assert (train.y.tolist(), test.y.tolist()) == (Y[:4].tolist(), Y[4:].tolist())
    assert_array_equal(test.X, Z[4:])


@pytest.mark.parametrize(
    "parts", [np.stack([Z.real, Z.imag], 1), np.stack([Z.real, Z.imag], 2), Z.view(float)]
)
def test_reals_declared_complex(npz, parts):
    data = read(npz(bursts=parts, kind=Y), target="kind", iq=True)
    assert_array_equal(data.X, Z)
    assert_array_equal(read(npz(bursts=parts, kind=Y), schema=data.schema).X, Z)
    assert not np.iscomplexobj(read(npz(bursts=parts)).X)


def test_images_in_arrays(npz):
    assert_array_equal(read(npz(x=PIXELS.transpose(0, 2, 3, 1))).X, PIXELS, strict=True)
    assert_array_equal(read(npz(x=PIXELS[:, 0])).X, PIXELS[:, :1], strict=True)


def test_a_long_signal_and_its_response_are_cut_alike(npz):
    signal = Z.ravel()
    data = read(npz(x=signal, y=2 * signal), window=7)
    assert_array_equal(data.X, signal[:28].reshape(4, 7))
    assert_array_equal(data.y, 2 * data.X)
    assert len(set(data.groups)) == 1
    [piece] = read_pieces(npz(x=signal), schema=data.schema)
    assert_array_equal(piece.X, data.X)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": Z, "b": Z}, r"--array.*'a' \(6, 5\)"),
        ({"x": Z, "y": Y[:4]}, r"\(6, 5\).*4 entries"),
        ({"x": Z, "y": Y.astype(object)}, "never loaded"),
        ({"x": np.array([[1, 2], [3, np.inf]])}, "row 1 .*value 1 .*infinite"),
        ({"x": Z, "y": np.r_[Y[:5], np.nan]}, "row 5 .*target is missing"),
        ({"x": np.zeros((0, 3))}, "shape"),
    ],
)
def test_faults_in_arrays(npz, arrays, message):
    with pytest.raises(InputError, match=message):
        read(npz(**arrays))


@pytest.mark.parametrize("compressed", [False, True])
def test_mat_5(tmp_path, compressed):
    names = np.array(list("abcabc"), dtype=object)
    variables = {"run": {"X": Z.T, "y": Y[None]}, "names": names, "fs": 8e3}
    scipy.io.savemat(tmp_path / "a.mat", variables, do_compression=compressed)
    data = read(tmp_path / "a.mat")
    assert_array_equal(data.X, Z)
    assert_array_equal(data.y, Y)
    assert read(tmp_path / "a.mat", array="run.X", target="names").y.tolist() == list(names)


@pytest.mark.parametrize("target", [Y[None], np.eye(3)[Y].T])
def test_rows_along_the_last_axis_can_be_predicted(tmp_path, target):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"X": Z.T, "y": target})
    train = read(path)
    assert_array_equal(train.y, Y)
    scipy.io.savemat(path, {"X": Z[:3].T})
    [piece] = read_pieces(path, schema=train.schema)
    assert_array_equal(piece.X, Z[:3])

    scipy.io.savemat(path, {"X": Z[:5].T, "y": Y[:5]})
    for schema in (None, train.schema):
        with pytest.raises(InputError, match="--rows-last"):
            read(path, schema=schema)
        assert_array_equal(read(path, schema=schema, rows_last=True).X, Z[:5])


def test_series_with_their_channels_last(npz):
    series = rng.normal(size=(6, 3, 20))
    turned = series.swapaxes(1, 2)
    train = read(npz(x=turned, y=Y))
    assert_array_equal(train.X, series)
    assert any("3 channels" in note for note in train.notes)
    for stored in (series, turned):
        assert_array_equal(read(npz(x=stored), schema=train.schema).X, series)
    assert_array_equal(read(npz(x=turned), channels_last=False).X, turned)


def test_npy_finds_its_labels_and_groups(tmp_path):
    for split, rows in {"train": slice(4), "test": slice(4, 6)}.items():
        for name, values in {"X": Z, "y": Y, "groups": Y // 2}.items():
            np.save(tmp_path / f"{name}_{split}.npy", values[rows])
    for target in (None, "y_train.npy"):
        train = read(tmp_path / "X_train.npy", target=target)
        test = read(tmp_path / "X_test.npy", schema=train.schema)
        assert (train.y.tolist(), test.y.tolist()) == (Y[:4].tolist(), Y[4:].tolist())
        assert test.groups.tolist() == ["0", "1"]
    np.save(tmp_path / "X_new.npy", Z[:4])
    assert read(tmp_path / "X_new.npy").y is None


def test_an_option_that_a_format_cannot_follow_is_refused(npz):
    with pytest.raises(InputError, match="--drop does not apply"):
        read(npz(x=np.c_[Y, Z.real], y=Y), drop=0)


# The bytes that say whether X is complex, how long its shape is, and what type its values have.
@pytest.mark.parametrize(("offset", "value"), [(145, 8), (154, 1), (176, 0), (176, 14), (176, 200)])
def test_damage_that_would_crash_scipy(tmp_path, write, offset, value):
    scipy.io.savemat(tmp_path / "a.mat", {"X": Z.real, "y": Y})
    content = bytearray((tmp_path / "a.mat").read_bytes())
    content[offset] = value
    with pytest.raises(InputError, match="byte 128 is damaged"):
        read(write(content, "b.mat"))


def test_mat_7_3(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:

        def put(name, values, kind):
            file[name] = values
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
            return file[name].ref

        put("X", np.rec.fromarrays([Z.real.T, Z.imag.T], names="real,imag"), "double")
        words = [np.array([[ord(c)] for c in word], "u2") for word in ("up", "döwn") * 3]
        cells = [put(f"#refs#/{i}", word, "char") for i, word in enumerate(words)]
        put("labels", np.array([cells], h5py.ref_dtype), "cell")
        file.create_dataset("huge", (40_000, 40_000), "f8", chunks=True).attrs["MATLAB_class"] = (
            "double"
        )
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    data = read(path)
    assert_array_equal(data.X, Z)
    assert data.y.tolist() == ["up", "döwn"] * 3
    with pytest.raises(InputError, match="past the limit"):
        read(path, array="huge")


def idx(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        + array.astype("u1").tobytes()
    )


@pytest.mark.parametrize("dot", ["-", "."])
def test_idx_finds_its_labels(write, dot):
    images = write(gzip.compress(idx(PIXELS[:, 0])), f"t10k-images{dot}idx3-ubyte.gz")
    assert read(images).y is None
    labels = write(idx(Y), f"t10k-labels{dot}idx1-ubyte")
    data = read(images)
    assert_array_equal(data.X, PIXELS[:, :1], strict=True)
    assert (data.y.tolist(), data.layout) == (Y.tolist(), "images")
    with pytest.raises(InputError, match="give the images"):
        read(labels)
    labels.write_bytes(idx(Y[:5]))
    with pytest.raises(InputError, match=r"labels.*do not fit 6 rows"):
        read(images)


def save_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.transpose(1, 2, 0) if pixels.ndim == 3 else pixels).save(path)


def test_image_folders(tmp_path):
    root = tmp_path / "train"
    save_image(root / "cat/images/a.png", PIXELS[0])
    save_image(root / "dog/b.PNG", PIXELS[1, 0])
    (root / "dog/._b.png").write_text("left by a Mac")
    (root / "dog/loop").symlink_to(root)
    data = read(root)
    assert_array_equal(data.X, np.stack([PIXELS[0], PIXELS[1, [0, 0, 0]]]), strict=True)
    assert (data.y.tolist(), data.ids["file"][1]) == (["cat", "dog"], "dog/b.PNG")

    save_image(tmp_path / "val/images/v.png", PIXELS[2, :, :5])
    later = read(tmp_path / "val", schema=data.schema)
    assert (later.X.shape, later.y) == ((1, 3, 8, 9), None)
    (tmp_path / "val/val_annotations.txt").write_text("v.png\tdog\t0\t0\n")
    assert read(tmp_path / "val").y.tolist() == ["dog"]
    with pytest.raises(InputError, match="splits, not classes"):
        read(tmp_path)


def test_faults_in_images(tmp_path):
    save_image(tmp_path / "a/1.png", PIXELS[0])
    save_image(tmp_path / "b/2.png", PIXELS[0, :, :5])
    with pytest.raises(InputError, match=r"2\.png.*--size"):
        read(tmp_path)
    assert read(tmp_path, size=4).X.shape == (2, 3, 4, 4)
    save_image(tmp_path / "b/2.png", PIXELS[0, 0].astype(np.uint16) * 200)
    with pytest.raises(InputError, match="more than 8 bits"):
        read(tmp_path)
    (tmp_path / "b/2.png").write_text("no image")
    with pytest.raises(InputError, match=r"2\.png: this is not a sound image"):
        read(tmp_path)
