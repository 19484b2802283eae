"""Pinned downloads. A partial or wrong file never takes the final name, and an interrupted one is resumed."""

import os
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

import requests
from filelock import FileLock
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from controlarm.errors import UserError
from controlarm.progress import progress
from controlarm.provenance.hashes import sha256_file

TRIES = 4  # in a row that bring no new bytes
TIMEOUT_SECONDS, LONGEST_WAIT_SECONDS = 60, 900
MEBIBYTE, CHUNK_BYTES = 1 << 20, 1 << 16


def download(url: str, path: str, sha256: str | None, folder: Path) -> Path:
    """The file with this hash, fetched into `folder` unless it is there. CONTROLARM_MIRROR/path replaces `url`.

    Without a hash, any whole file is taken, under the name `unchecked`, for the caller to check and rename.
    """
    if mirror := os.environ.get("CONTROLARM_MIRROR"):
        url = f"{mirror.rstrip('/')}/{quote(path)}"
    file = folder / ((sha256 or "unchecked") + PurePosixPath(path).suffix)
    partial = file.with_name(f"{file.name}.partial")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if sha256 and file.exists() and sha256_file(file) == sha256:
            return file
        if not sha256:  # nothing would show that an earlier run's bytes are of another file
            partial.unlink(missing_ok=True)
        if cause := _fetch(url, path, sha256, partial):
            raise UserError(  # without the URL, which may hold a mirror's password
                f"could not download {path} from {urlsplit(url).hostname} ({cause}); "
                "run again later, or set CONTROLARM_MIRROR to a server that has the file"
            )
        return partial.replace(file)


def _fetch(url: str, path: str, sha256: str | None, partial: Path) -> str | None:
    """Complete `partial`, or say why that failed."""
    failures, most = 0, _size(partial)
    while True:
        asked_wait = 0.0
        try:
            _append(url, path, partial)
            if not sha256 or sha256_file(partial) == sha256:
                return None
            partial.unlink()
            cause = f"its SHA-256 is not the pinned {sha256}"
        except requests.RequestException as error:
            cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
            with suppress(InvalidHeader, AttributeError, KeyError):
                asked_wait = Retry().parse_retry_after(error.response.headers["Retry-After"])  # type: ignore[union-attr]
        failures, most = 1 if _size(partial) > most else failures + 1, max(most, _size(partial))
        if asked_wait > LONGEST_WAIT_SECONDS:
            return f"{cause}, and the server asks for a wait of {asked_wait / 60:.0f} minutes"
        if failures == TRIES:
            return f"{cause}, in {TRIES} tries"
        time.sleep(max(asked_wait, failures))


def _append(url: str, path: str, partial: Path) -> None:
    # A range counts the bytes as they are sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={_size(partial)}-"} if _size(partial) else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and _size(partial):
            return  # it is whole already, or its hash will show that it is wrong
        response.raise_for_status()
        left, done = int(response.headers.get("content-length", 0)), 0
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        with partial.open(mode) as file, progress(f"{path} (MiB)", left // MEBIBYTE) as advance:
            for chunk in response.iter_content(CHUNK_BYTES):
                advance((done + file.write(chunk)) // MEBIBYTE - done // MEBIBYTE)
                done += len(chunk)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
