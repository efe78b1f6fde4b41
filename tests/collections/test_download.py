import dataclasses
import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from argand.data.collections import catalog, load
from argand.errors import InputError


def archive():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as tar:
        for name, label in (("data_batch_1", 3), ("test_batch", 7)):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size = 3073
            tar.addfile(member, io.BytesIO(bytes([label]) + bytes(3072)))
    return file.getvalue()


ARCHIVE = archive()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Mirror)
    server.asked, server.body = [], ARCHIVE
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("ARGAND_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("ARGAND_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    cifar = catalog.COLLECTIONS["cifar10"]
    download = dataclasses.replace(cifar.downloads[0], md5=hashlib.md5(ARCHIVE).hexdigest())
    monkeypatch.setitem(
        catalog.COLLECTIONS, "cifar10", dataclasses.replace(cifar, downloads=[download])
    )
    yield server
    server.shutdown()
    server.server_close()


def cached(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("body", "cause"), [(ARCHIVE[:50], "Could not download"), (ARCHIVE[::-1], "wrong checksum")]
)
def test_a_bad_download_is_not_kept_and_a_good_one_is(mirror, tmp_path, body, cause):
    mirror.body = body
    with pytest.raises(InputError, match=cause):
        load("cifar10")
    assert cached(tmp_path) == []

    mirror.body = ARCHIVE
    for _ in range(2):
        assert list(load("cifar10").test.y) == [7]
    assert mirror.asked == ["/cifar10/cifar-10-binary.tar.gz"] * 2


def test_a_cut_off_is_noticed_without_a_checksum(mirror, tmp_path):
    mirror.body = b"1 2 3\n4 5 6\n"
    with pytest.raises(InputError, match="Could not download"):
        load("yacht")
    assert cached(tmp_path) == []


def test_offline_the_error_says_which_file_to_put_where(mirror, tmp_path):
    mirror.shutdown()
    mirror.server_close()
    with pytest.raises(InputError) as error:
        load("cifar10")
    assert f"cifar-10-binary.tar.gz in {tmp_path / 'cifar10'}" in str(error.value)
    (tmp_path / "cifar10").mkdir(exist_ok=True)
    (tmp_path / "cifar10" / "cifar-10-binary.tar.gz").write_bytes(ARCHIVE)
    assert list(load("cifar10").train.y) == [3]


def test_a_data_folder_never_leads_to_a_download(mirror, tmp_path):
    with pytest.raises(InputError):
        load("cifar10", tmp_path)
    assert mirror.asked == []
