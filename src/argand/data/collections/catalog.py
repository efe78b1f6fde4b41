"""Where each set is published, what its folder may be called, and the forms it may take."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from argand.data.collections import forms
from argand.data.collections.download import Download, cache, fetch
from argand.data.collections.forms import Split
from argand.errors import InputError, require

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_IDX = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")


class MissingDataError(InputError):
    """The data folder does not hold the set."""


@dataclass(frozen=True)
class Collection:
    folder: str  # inside the data folder or the cache
    forms: Sequence[Callable[[Path], Split | None]]
    downloads: Sequence[Download] = ()
    aliases: Sequence[str] = ()  # the makers' names for the folder or the archive


def _idx(folder: str, site: str, *md5s: str) -> Collection:
    pair = partial(forms.file_pair, train="**/train-images*", test="**/t10k-images*")
    files = [Download(f"{site}/{f}-ubyte.gz", md5) for f, md5 in zip(_IDX, md5s, strict=True)]
    return Collection(folder, [pair, partial(forms.image_folders, channels=1)], files)


def _cifar(classes: int, label_bytes: int, md5: str) -> Collection:
    name = f"cifar-{classes}"
    return Collection(
        f"cifar{classes}",
        [
            partial(forms.cifar_binary, label_bytes=label_bytes),
            partial(forms.image_folders, channels=3),
        ],
        [Download(f"https://www.cs.toronto.edu/~kriz/{name}-binary.tar.gz", md5)],
        [f"{name}-binary", f"{name}-batches-bin", f"{name}-dataset"],
    )


def _uci(name: str, path: str, form: Callable[..., Split | None]) -> Collection:
    download = Download(f"{_UCI}/{path}")
    readers = [partial(forms.table, pattern=f"{name}.csv*"), partial(form, pattern=download.name)]
    return Collection("uci", readers, [download])


def _ucr(name: str) -> Collection:
    pairs = [
        partial(forms.file_pair, train=f"{name}_TRAIN{suffix}", test=f"{name}_TEST{suffix}")
        for suffix in (".tsv*", ".txt*", ".ts*", ".arff*", "")
    ]
    return Collection(f"ucr/{name}", pairs)


def _ucr_downloads(name: str) -> list[Download]:
    records = require("aeon.datasets.tsc_datasets", extra="aeon", purpose="The UCR download")
    if name not in records.tsc_zenodo:
        raise InputError(f"{name!r} is not a UCR set, nor one of {', '.join(COLLECTIONS)}.")
    site = f"https://zenodo.org/records/{records.tsc_zenodo[name]}/files"
    return [Download(f"{site}/{name}_{side}.ts") for side in ("TRAIN", "TEST")]


# The checksums are the makers' for CIFAR and FashionMNIST, torchvision's for MNIST, torchtext's
# for IMDB and TorchX's for Tiny ImageNet.
COLLECTIONS = {
    "mnist": _idx(
        "mnist",
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
    "fashion-mnist": _idx(
        "fashion-mnist",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
    "cifar10": _cifar(10, 1, "c32a1d4ab5d03f1284b67883e8d87530"),
    "cifar100": _cifar(100, 2, "03b5dce01913d631647c71ecec9e9cb8"),
    "tiny-imagenet": Collection(
        "tiny-imagenet",
        [forms.tiny_imagenet, partial(forms.image_folders, channels=3)],
        [
            Download(
                "http://cs231n.stanford.edu/tiny-imagenet-200.zip",
                "90528d7ca1a48142e341f4ef8d21d0de",
            )
        ],
        ["tiny-imagenet-200"],
    ),
    "imdb": Collection(
        "imdb",
        [forms.review_tables, forms.review_folders],
        [
            Download(
                "http://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
                "7c2ac02c03563afcf9b574c7e56c153a",
            )
        ],
        ["aclImdb", "aclImdb_v1"],
    ),
    "power": _uci("power", "00294/CCPP.zip", forms.workbook),
    "concrete": _uci("concrete", "concrete/compressive/Concrete_Data.xls", forms.workbook),
    "yacht": _uci("yacht", "00243/yacht_hydrodynamics.data", forms.table),
}

# Where Debian's dataset-* packages install.
SYSTEM_FOLDER = Path("/usr/share/datasets")


def load(name: str, data: str | Path | None = None) -> Split:
    """Read one of `COLLECTIONS`, or a UCR set, from the folder `data`.

    With no `data`, it is downloaded to a cache. With `data`, the network is never used.
    """
    collection = COLLECTIONS.get(name) or _ucr(name)
    root = cache() if data is None else Path(data)
    if data is not None and not root.is_dir():
        raise InputError(f"The data folder {root} does not exist.")
    split = _find(collection, root) or _find(collection, SYSTEM_FOLDER)
    if split is None and data is None:
        fetch(collection.downloads or _ucr_downloads(name), collection.folder)
        split = _find(collection, root)
    if split is None:
        files = ", ".join(download.url for download in collection.downloads)
        files = files or f"{name}_TRAIN.tsv and {name}_TEST.tsv from the UCR archive"
        raise MissingDataError(
            f"{name} is not in {root}. Put {files} in {root / collection.folder}."
        )
    return split


def plain_name(name: str) -> str:
    """A name without its letter case and punctuation, so that CIFAR-10 is cifar10."""
    return re.sub(r"[\W_]", "", name.lower())


def _find(collection: Collection, root: Path) -> Split | None:
    for place in _places(collection, root):
        for form in collection.forms:
            if split := form(place):
                return split
    return None


def _places(collection: Collection, root: Path) -> Iterator[Path]:
    """The folders and archives that bear one of the set's names, up to two levels down."""
    names = {plain_name(name) for name in (Path(collection.folder).name, *collection.aliases)}
    for path in (root.absolute(), *sorted(root.glob("*")), *sorted(root.glob("*/*"))):
        stem = re.sub(r"\.(zip|tar|tar\.gz|tgz)$", "", path.name)
        if plain_name(stem) in names and (path.is_dir() or stem != path.name):
            yield path
    if not collection.downloads or collection.folder == "uci":
        yield root  # these sets' files carry their names, so they may lie loose
