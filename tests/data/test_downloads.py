"""Against hosts on this machine that fail as real ones do."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from regrow.data import downloads

CONTENT = np.random.default_rng(0).bytes(200_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        way = self.path.strip("/")
        start = 0 if way == "restarts" else int(self.headers["Range"][len("bytes=") : -1])
        self.server.asked.append((way, start))
        self.send_response({"down": 503, "restarts": 200}.get(way, 206))
        self.send_header("Content-Length", len(CONTENT) - start)
        self.end_headers()
        body = bytes(len(CONTENT)) if way == "wrong" else CONTENT
        self.wfile.write(body[start : start + 2**15] if way == "breaks" else body[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "PAUSE", 0)
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def fetch(*ways):
            urls = [f"http://127.0.0.1:{server.server_port}/{way}" for way in ways]
            assert downloads.download(urls, SHA256, tmp_path / "file").read_bytes() == CONTENT
            assert [path.name for path in tmp_path.iterdir()] == ["file"]
            return server.asked

        yield fetch
        server.shutdown()


def test_a_broken_transfer_goes_on_from_where_it_stopped(fetch):
    assert fetch("breaks") == [("breaks", start) for start in range(0, len(CONTENT), 2**15)]


@pytest.mark.parametrize("first", ["down", "wrong"])
def test_a_mirror_stands_in(fetch, first):
    assert fetch(first, "sound") == [(first, 0), ("sound", 0)]


def test_a_slow_host_hands_over(fetch, monkeypatch):
    monkeypatch.setattr(downloads, "PATIENCE", 0)
    monkeypatch.setattr(downloads, "SLOW", float("inf"))
    assert fetch("sound", "restarts") == [("sound", 0), ("restarts", 0)]


@pytest.mark.parametrize(("way", "start"), [("sound", 500), ("restarts", 0)])
def test_an_earlier_calls_bytes_are_used_if_the_host_allows(fetch, tmp_path, way, start):
    (tmp_path / ".file.partial").write_bytes(CONTENT[:500])
    assert fetch(way) == [(way, start)]
    assert len(fetch(way)) == 1


def test_giving_up_names_each_hosts_failure(fetch):
    with pytest.raises(OSError, match=r"down: 503.*wrong: it has another checksum"):
        fetch("down", "wrong")
