"""Hostile and damaged files: each gives data or an InputError, and nothing else."""

import gzip
import io
import json
import random
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib

import numpy as np
import pytest

from argand.data import read, read_pieces
from argand.errors import InputError


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def archive(members, kind):
    stream = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, content in members.items():
                packed.writestr(name, content)
    else:
        with tarfile.open(fileobj=stream, mode="w") as packed:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                packed.addfile(member, io.BytesIO(content))
    return stream.getvalue().rstrip(b"\0") + bytes(1024) if kind == "tar" else stream.getvalue()


SAMPLES = np.arange(64, dtype="<f4").tobytes()
META = json.dumps(
    {
        "global": {"core:datatype": "cf32_le", "core:num_channels": 1, "core:offset": 0},
        "captures": [{"core:sample_start": 0, "core:header_bytes": 0}],
        "annotations": [
            {"core:sample_start": 0, "core:sample_count": 8, "core:label": "a"},
            {"core:sample_start": 16, "core:label": "b"},
        ],
    }
).encode()
SEEDS = {
    "table.csv": b'Title\n,subject,a,b,label\n0,s,1.5,2,"x, y"\n1,s,-3,4e2,z\n2,t,5,.5,z\n',
    "european.csv": b"a;b;c\n1,5;2;3,25\n1.234,5;0;1,75\n",
    "pairs.csv": b"I0,Q0,I1,Q1,y_re,y_im\n1,2,3,4,.5,6\n5,6,7,8,.1,2\n",
    "complex.txt": b"0 1 2\n1 (1+2j) 3 - 4i\n0 2j 1\n",
    "A_TRAIN.tsv": b"1\t.5\t.6\tNaN\n2\t.1\t.2\t.3\n",
    "a.ts": b"@timeStamps true\n@classLabel true a b\n@data\n(0,1),(1,2):3,?:a\n4:5:b\n",
    "flat.arff": b"@attribute 'a b' real\n@attribute k {x,y}\n@data\n1,'x'\n3,y\n",
    "deep.arff": b"@attribute s relational\n@end s\n@attribute k real\n@data\n'1,2\\n3,4',5\n",
    "a-images-idx3-ubyte": struct.pack(">4I", 0x803, 2, 2, 2) + bytes(8),
    "a.sigmf-meta": META,
    "a.sigmf": archive({"a/a.sigmf-meta": META, "a/a.sigmf-data": SAMPLES}, "tar"),
    "a.npy": npy(np.ones((2, 2, 2))),
    "a.npz": archive({"x.npy": npy(np.ones((2, 2))), "y.npy": npy(np.array(["a", "b"]))}, "zip"),
    "a.csv.gz": gzip.compress(b"1,.5\n2,.6\n", mtime=0),
}
TOKENS = [
    *(bytes([byte]) for byte in b",;:\t \n\"'#@?-.0129ij()[]{}\\\0\xff"),
    *b"nan inf 1e999 99999999999999999999 -1 1.5 null true [] {} label id 1+2j \xc2\xa0".split(
        b" "
    ),
]
OPTIONS = [{}] * 6 + [
    {"target": 0}, {"target": [0, -1]}, {"target": "none"}, {"header": True}, {"header": False},
    {"ragged": True}, {"iq": True}, {"window": 2}, {"group": 1}, {"group": "annotation"},
    {"task": "classification"}, {"task": "regression"}, {"decimal": ","}, {"separator": "space"},
    {"features": [1]}, {"drop": [1]},
]  # fmt: skip


def mutated(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([0, 1, 1, 2, 3, 6])):
        start = chance.randrange(len(content) + 1)
        stop = start + chance.choice([0, 0, 1, 1, 1, 2, 5, 1000])
        elsewhere = chance.randrange(len(content) + 1)
        patches = [b"", chance.randbytes(1), content[elsewhere : elsewhere + 9]]
        content[start:stop] = chance.choice(patches + chance.sample(TOKENS, 5))
    return bytes(content)


def fuzz(name, write, rounds):
    write(SAMPLES, "a.sigmf-data")
    schema = read(write(SEEDS[name], name)).schema
    chance, accepted = random.Random(name), 0
    for _ in range(rounds):
        content = mutated(SEEDS[name], chance)
        path = write(content, name)
        options = chance.choice(OPTIONS) | {"schema": chance.choice([None, schema])}
        try:
            pieces = (
                [read(path, **options)]
                if chance.random() < 0.8
                else list(read_pieces(path, **options))
            )
        except InputError as error:
            assert str(error).startswith(str(path))
            continue
        except Exception as error:
            error.add_note(f"{content!r} with {options | {'schema': bool(options['schema'])}}")
            raise
        accepted += 1
        for data in pieces:
            assert data.X.size and data.X.ndim > 1 and not np.isinf(data.X).any()
            assert all(
                len(v) == len(data.X)
                for v in (data.y, data.groups, *data.ids.values())
                if v is not None
            )
            json.dumps(data.schema, allow_nan=False)
    return accepted


@pytest.mark.parametrize("name", SEEDS)
def test_mutated_files(write, name):
    assert 0 < fuzz(name, write, 300) < 300


def mat_bomb():
    inner = zlib.compress(struct.pack("<II", 14, 4_000_000_000) + bytes(1000))
    return b"MATLAB 5.0".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(inner)) + inner


CAPPED = """
import resource, sys
import argand.data
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(path, "was read", argand.data.read(path, ragged=True).X.shape)
    except argand.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_lies_and_bombs_are_refused_under_a_cap(write):
    lie = npy(np.zeros((1, 1))).replace(b"(1, 1), }" + b" " * 10, b"(999999, 999999), }")
    rows = gzip.compress(b"0,1\n" * (1 << 20)) * 2500  # 10 GB in all
    files = {
        "rows.csv.gz": (rows, "200 times"),
        "rows.sigmf.gz": (rows, "200 times"),
        "rows.npy.gz": (rows, "200 times"),
        "zeros.npz": (archive({"x.npy": npy(np.zeros(5_000_000))}, "zip"), "200 times"),
        "bomb.mat": (mat_bomb(), "200 times"),
        "lie.npy": (lie, "header claims"),
        "lie.npz": (archive({"x.npy": lie}, "zip"), "header claims"),
        "lie-idx3-ubyte": (struct.pack(">4I", 0x803, 2**32 - 1, 28, 28), "header claims"),
        "short-idx3-ubyte": (struct.pack(">4I", 0x803, 3, 2, 2) + bytes(9), "holds 2"),
        "wide.csv": ("1," * 1_100_000, "1,000,000 columns"),
        "padded.ts": ("@data\n" + "1\n" * 3000 + "1," * 200_000 + "1\n", "200 times"),
        "deep.sigmf-meta": ("[" * 100_000, "not JSON"),
    }
    paths = [write(content, name) for name, (content, _) in files.items()]
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True
    )
    for line, (name, (_, cause)) in zip(run.stdout.splitlines(), files.items(), strict=True):
        assert name in line and cause in line


def test_reading_text_imports_nothing_slow(write):
    code = "import sys, argand; argand.read(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, write("1,.5\n2,.6\n")]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "pandas", "scipy", "sklearn", "PIL", "h5py", "numba", "rich"}


@pytest.mark.parametrize(("name", "message"), [("a.pkl", "pickle"), ("a.xlsx", "as CSV")])
def test_formats_that_are_not_read(write, tmp_path, name, message):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read(write("1,2\n", name))
