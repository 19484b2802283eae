import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from controlarm.errors import UserError
from controlarm.sources.download import download
from controlarm.sources.layout import ARCHIVES, CACHES
from controlarm.sources.settings import load_source
from tests.study import REPOSITORY

CONTENT = bytes(range(256)) * 9000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Faulty(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.send_response(503 if fault == "busy" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"truncate": CONTENT[:5000], "corrupt": CONTENT[::-1], "busy": b""}.get(fault, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    monkeypatch.delenv("CONTROLARM_MIRROR", raising=False)
    with HTTPServer(("127.0.0.1", 0), Faulty) as server:
        server.paths, server.faults, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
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
def test_a_bad_download_leaves_no_file(server, tmp_path, fault, cause):
    server.faults += [fault] * 4
    with pytest.raises(UserError, match=rf"a\.zip.*{cause}.*CONTROLARM_MIRROR"):
        download(f"{server.url}/a.zip", "a.zip", SHA256, tmp_path)
    assert not list(tmp_path.iterdir())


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
