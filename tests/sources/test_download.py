import hashlib
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from controlarm.errors import UserError
from controlarm.sources.download import download
from controlarm.sources.layout import ARCHIVES, CACHES
from controlarm.sources.settings import load_source
from tests.study import REPOSITORY

CONTENT = bytes(range(256)) * 9000
PART = 1 << 18
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Faulty(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.resumes else 0
        self.server.starts.append(start)
        self.send_response(429 if fault and fault[:5] == "wait " else 503 if fault == "busy" else 206 if start else 200)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.send_header("Retry-After", fault[5:] if fault and fault[:5] == "wait " else "")
        self.end_headers()
        rest = CONTENT[start:]
        self.wfile.write(rest if not fault else {"truncate": rest[:PART], "corrupt": rest[::-1]}.get(fault, b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("CONTROLARM_MIRROR", raising=False)
    with HTTPServer(("127.0.0.1", 0), Faulty) as server:
        server.paths, server.faults, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.starts, server.waits, server.resumes = [], [], False
        monkeypatch.setattr("controlarm.sources.download.time", SimpleNamespace(sleep=server.waits.append))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_retried_until_it_is_right_and_then_kept(server, tmp_path):
    server.faults += ["truncate", "corrupt", "busy"]
    for _ in range(2):
        assert download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path).read_bytes() == CONTENT
    assert len(server.paths) == 4


@pytest.mark.parametrize(
    ("fault", "cause"), [("truncate", "ChunkedEncoding"), ("corrupt", "SHA-256"), ("busy", "HTTP 503")]
)
def test_a_bad_download_does_not_take_the_name(server, tmp_path, fault, cause):
    server.faults += [fault] * 4
    with pytest.raises(UserError, match=rf"a\.zip.*{cause}.*CONTROLARM_MIRROR"):
        download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path)
    assert not list(tmp_path.glob("*.zip"))


def test_a_download_resumes_as_long_as_it_advances_and_in_a_later_run(server, tmp_path):
    server.resumes, server.faults = True, ["truncate"] * 5 + ["busy"] * 3
    with pytest.raises(UserError, match="HTTP 503"):
        download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path)
    assert download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path).read_bytes() == CONTENT
    assert server.starts == [PART * min(number, 5) for number in range(9)]


def test_a_download_waits_as_the_server_asks_unless_that_is_too_long(server, tmp_path):
    server.faults += ["wait 10", f"wait {formatdate(time.time() + 100, usegmt=True)}", "wait 7200"]
    with pytest.raises(UserError, match="asks for a wait of 120 minutes"):
        download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path)
    assert server.waits[0] == 10
    assert 3 < server.waits[1] <= 100


def test_a_copy_damaged_on_disk_is_fetched_again(server, tmp_path):
    download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path).write_bytes(b"rot")
    assert download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path).read_bytes() == CONTENT


def test_a_mirror_replaces_the_address(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CONTROLARM_MIRROR", f"{server.url}/mirror/")
    download(f"{server.url}/origin", "embeddings/b@2.pt", SHA256, tmp_path)
    assert server.paths == ["/mirror/embeddings/b%402.pt"]


def test_the_published_source_pins_the_whole_layout():
    source = load_source("published", REPOSITORY)
    assert {key: file.path for key, file in source.metadata.items()} == ARCHIVES
    assert {key: file.path for key, file in source.embeddings.items()} == CACHES
    assert all(file.url.endswith(file.path) for file in [*source.metadata.values(), *source.embeddings.values()])
