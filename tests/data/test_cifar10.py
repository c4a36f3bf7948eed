"""Reading and downloading, on a tiny made-up archive in CIFAR-10's layout."""

import hashlib
import socket
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from regrow import store
from regrow.data import cifar10 as datasets
from regrow.data import downloads

RECORDS = np.random.default_rng(0).integers(256, size=(24, 3073), dtype=np.uint8)
RECORDS[:, 0] %= 10
SPLITS = {"train": RECORDS[:20], "test": RECORDS[20:]}


def write_copy(folder, order=0):
    batches = folder / "cifar-10-batches-bin"
    batches.mkdir(parents=True)
    for split, names in datasets.BATCHES.items():
        shuffled = np.random.default_rng(order).permutation(SPLITS[split])
        for name, batch in zip(names, np.split(shuffled, len(names)), strict=True):
            batch.tofile(batches / name)
    with tarfile.open(folder / "cifar-10-binary.tar.gz", "w:gz") as archive:
        archive.add(batches, batches.name)
    return folder / "cifar-10-binary.tar.gz"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(downloads, "PAUSE", 0)


@pytest.fixture
def archive(tmp_path, monkeypatch):
    archive = write_copy(tmp_path / "served")
    sums = {
        split: hashlib.sha256(b"".join(sorted(map(bytes, rows)))).hexdigest()
        for split, rows in SPLITS.items()
    }
    monkeypatch.setattr(datasets, "BATCH_RECORDS", 4)
    monkeypatch.setattr(datasets, "RECORDS_SHA256", sums)
    monkeypatch.setattr(
        datasets, "ARCHIVE_SHA256", hashlib.sha256(archive.read_bytes()).hexdigest()
    )
    return archive


@pytest.fixture
def server(archive, monkeypatch):
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=archive.parent)
    ) as server:
        url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        monkeypatch.setattr(datasets, "URLS", [url])
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


def digests(source, folder=None):
    return [store.digest(each) for each in datasets.cifar10(source=source, downloads=folder)]


def test_every_form_and_order_gives_one_result(archive, server, tmp_path):
    other = write_copy(tmp_path / "other", order=1).parent
    expected = digests(archive)
    assert digests(other) == digests(other / "cifar-10-batches-bin") == expected
    assert digests(None, tmp_path / "downloads") == expected


def test_pixels_and_labels_are_in_their_places(archive):
    _, test = datasets.cifar10(source=archive, downloads=None)
    planes = test.pixels.transpose("sample", "colour", "y", "x").values.reshape(4, -1)
    rows = np.column_stack([test.label.astype(np.uint8), planes])
    assert sorted(map(bytes, rows)) == sorted(map(bytes, SPLITS["test"]))


def test_a_truncated_archive_is_refused_and_not_cached(archive, server, tmp_path):
    archive.write_bytes(archive.read_bytes()[:30_000])
    for source in (archive, None):
        with pytest.raises(ValueError, match=r"cifar-10-binary\.tar\.gz"):
            digests(source, tmp_path / "downloads")
    assert not list((tmp_path / "downloads").iterdir())


def test_other_records_are_refused(archive):
    (archive.parent / "cifar-10-batches-bin/test_batch.bin").write_bytes(bytes(4 * 3073))
    with pytest.raises(ValueError, match="test records have another checksum"):
        digests(archive.parent)


def test_with_no_network_the_error_says_what_to_do(tmp_path, monkeypatch):
    with socket.socket() as never_listens:
        never_listens.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{never_listens.getsockname()[1]}/a.tar.gz"
        monkeypatch.setattr(datasets, "URLS", [url])
        with pytest.raises(ValueError, match=r"Get http.* --config cifar10=PATH"):
            digests(None, tmp_path)
