import gzip
import io
import shutil
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

from argand.data.collections import MissingDataError, load
from argand.errors import InputError

RANDOM = np.random.default_rng(0)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels.transpose(1, 2, 0).squeeze()).save(file, "png")
    return file.getvalue()


def pack(folder, name, kind):
    """Replace `folder` with an archive of it."""
    shutil.make_archive(folder.parent / name, kind, folder.parent, folder.name)
    shutil.rmtree(folder)


def images(*shape):
    return RANDOM.integers(256, size=shape, dtype=np.uint8)


def check(part, x, y):
    np.testing.assert_array_equal(part.X, x, strict=True)
    assert list(part.y) == y


@pytest.mark.parametrize("folder", ["fashion-mnist", "FashionMNIST/raw"])
def test_idx(tmp_path, folder):
    x = images(5, 1, 28, 28)
    for side, rows, labels in (("train", x[:3], [4, 0, 9]), ("t10k", x[3:], [0, 4])):
        head = struct.pack(">4I", 0x803, len(rows), 28, 28)
        put(
            tmp_path / folder / f"{side}-images-idx3-ubyte.gz", gzip.compress(head + rows.tobytes())
        )
        head = struct.pack(">2I", 0x801, len(rows))
        put(tmp_path / folder / f"{side}-labels-idx1-ubyte.gz", gzip.compress(head + bytes(labels)))
    split = load("fashion-mnist", tmp_path)
    check(split.train, x[:3], [4, 0, 9])
    check(split.test, x[3:], [0, 4])
    with pytest.raises(MissingDataError):  # the two sets' files have the same names
        load("mnist", tmp_path)


@pytest.mark.parametrize("packed", [False, True])
def test_cifar10_binary(tmp_path, packed):
    x, folder = images(6, 3, 32, 32), tmp_path / "cifar-10-batches-bin"
    for label, name in enumerate([*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]):
        put(folder / f"{name}.bin", bytes([label]) + x[label].tobytes())
    if packed:
        pack(folder, "cifar-10-binary", "gztar")
    split = load("cifar10", tmp_path)
    check(split.train, x[:5], [0, 1, 2, 3, 4])
    check(split.test, x[5:], [5])


def test_cifar100_takes_the_fine_label_and_refuses_a_cut_file(tmp_path):
    x, folder = images(2, 3, 32, 32), tmp_path / "cifar100" / "cifar-100-binary"
    put(folder / "train.bin", bytes([3, 77]) + x[0].tobytes())
    put(folder / "test.bin", bytes([1, 42]) + x[1].tobytes())
    check(load("cifar100", tmp_path).train, x[:1], [77])
    put(folder / "test.bin", x[1].tobytes())
    with pytest.raises(InputError, match="3074-byte rows"):
        load("cifar100", tmp_path)


def test_image_folders(tmp_path):
    x, folder = images(3, 3, 32, 32), tmp_path / "CIFAR-10"
    for pixels, name in zip(
        x, ("train/cat/b.png", "train/dog/a.PNG", "test/dog/c.png"), strict=True
    ):
        put(folder / name, png(pixels))
    put(folder / "train/cat/._b.png", "what macOS leaves")
    split = load("cifar10", tmp_path)
    check(split.train, x[:2], ["cat", "dog"])
    check(split.test, x[2:], ["dog"])
    put(folder / "test/dog/d.png", png(x[0])[:200])
    with pytest.raises(InputError, match=r"test/dog/d\.png"):
        load("cifar10", tmp_path)


@pytest.mark.parametrize("packed", [False, True])
def test_tiny_imagenet(tmp_path, packed):
    x, folder = images(4, 3, 64, 64), tmp_path / "tiny-imagenet-200"
    x[1] = x[1, 0]  # some of its images are grey
    put(folder / "wnids.txt", "n2\nn1\n")
    put(folder / "train/n1/images/n1_0.JPEG", png(x[0]))
    put(folder / "train/n2/images/n2_0.JPEG", png(x[1, :1]))
    put(
        folder / "val/val_annotations.txt",
        "val_0.JPEG\tn2\t0\t0\t9\t9\nval_1.JPEG\tn1\t0\t0\t9\t9\n",
    )
    for i in (0, 1):
        put(folder / f"val/images/val_{i}.JPEG", png(x[2 + i]))
    put(folder / "test/images/test_0.JPEG", png(x[0]))
    if packed:
        pack(folder, folder.name, "zip")
    split = load("tiny-imagenet", tmp_path)
    check(split.train, x[:2], ["n1", "n2"])
    check(split.test, x[2:], ["n2", "n1"])


@pytest.mark.parametrize("form", ["folder", "archive", "csv"])
def test_imdb(tmp_path, form):
    for side in ("train", "test"):
        if form == "csv":
            put(tmp_path / f"imdb/{side}.csv", f'Text,Label\n"dull, {side}",0\nnaïve fun,1\n')
        else:
            put(tmp_path / f"aclImdb/{side}/neg/0_1.txt", f"dull, {side}")
            put(tmp_path / f"aclImdb/{side}/pos/0_9.txt", "naïve fun")
            put(tmp_path / "aclImdb/train/unsup/0_0.txt", "no label")
    if form == "archive":
        pack(tmp_path / "aclImdb", "aclImdb_v1", "gztar")
    split = load("imdb", tmp_path)
    check(split.train, np.array(["dull, train", "naïve fun"], object), [0, 1])
    assert split.test.X[0] == "dull, test"


@pytest.mark.parametrize("folder", ["ucr/ECG200", "UCRArchive_2018/ECG200", "."])
def test_ucr(tmp_path, folder):
    put(tmp_path / folder / "ECG200_TRAIN.tsv", "1\t0.5\t0.25\t2.5\n-1\t1.5\t3.5\t4.5\n")
    put(tmp_path / folder / "ECG200_TEST.tsv", "-1\t5.5\t6.5\t7.5\n1\t0.5\t0.5\t0.75\n")
    split = load("ECG200", tmp_path)
    check(split.train, np.array([[0.5, 0.25, 2.5], [1.5, 3.5, 4.5]]), [1, -1])
    assert list(split.test.y) == [-1, 1]


def xlsx(rows):
    """The least that a workbook needs."""
    schemas = "http://schemas.openxmlformats.org"
    cells = "".join(f"<row>{''.join(f'<c><v>{v}</v></c>' for v in row)}</row>" for row in rows)
    parts = {
        "_rels/.rels": '<Relationships><Relationship Id="w" Target="xl/workbook.xml" '
        f'Type="{schemas}/officeDocument/2006/relationships/officeDocument"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns:r="{schemas}/officeDocument/2006/relationships">'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="s"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": '<Relationships><Relationship Id="s" '
        f'Target="worksheets/sheet1.xml" Type="{schemas}/officeDocument/2006/relationships/'
        'worksheet"/></Relationships>',
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)
    return file.getvalue()


def test_uci(tmp_path):
    rows, uci = [[1.5, 2.5, 3.25], [4.5, 5.5, 6.25]], tmp_path / "uci"
    put(uci / "concrete.csv", "a,b,strength\n1.5,2.5,3.25\n4.5,5.5,6.25\n")
    put(uci / "yacht_hydrodynamics.data", "1.5 2.5  3.25\n4.5 5.5 6.25 \n\n")
    put(uci / "CCPP/Folds5x2_pp.xlsx", xlsx([[0, 1, 2], *rows]))
    pack(uci / "CCPP", "CCPP", "zip")
    for name in ("concrete", "yacht", "power"):
        split = load(name, tmp_path)
        check(split.train, np.array(rows)[:, :2], [3.25, 6.25])
        assert split.test is None


def test_an_absent_set_names_the_file_and_the_place(tmp_path):
    with pytest.raises(MissingDataError, match=r"Put \S+/cifar-10-binary.tar.gz in \S+cifar10"):
        load("cifar10", tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        load("cifar10", tmp_path / "typo")
