"""Pinned downloads. A partial or wrong file never takes the final name."""

import os
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

import pooch
import requests

from controlarm.errors import UserError
from controlarm.progress import progress

RETRIES = 3
TIMEOUT_SECONDS = 60
MEBIBYTE = 1 << 20


def download(url: str, path: str, sha256: str | None, folder: Path) -> Path:
    """The file with this hash, fetched into `folder` unless it is there. CONTROLARM_MIRROR/path replaces `url`.

    Without a hash, any whole file is taken, under the name `unchecked`, for the caller to check and rename.
    """
    if mirror := os.environ.get("CONTROLARM_MIRROR"):
        url = f"{mirror.rstrip('/')}/{quote(path)}"
    name = (sha256 or "unchecked") + PurePosixPath(path).suffix
    if not sha256:
        (folder / name).unlink(missing_ok=True)

    def save(url: str, scratch: str, _: object) -> None:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, Path(scratch).open("wb") as file:
            response.raise_for_status()
            size = -(-int(response.headers.get("content-length", 0)) // MEBIBYTE)
            with progress(f"{path} (MiB)", size) as advance:
                for chunk in response.iter_content(MEBIBYTE):
                    file.write(chunk)
                    advance(1)

    pooch.get_logger().disabled = True  # it prints URLs, which may hold a mirror's password
    files = pooch.create(folder, "", registry={name: sha256}, urls={name: url}, retry_if_failed=RETRIES)
    failed = f"could not download {path} from {urlsplit(url).hostname} in {RETRIES + 1} tries"
    remedy = "run again later, or set CONTROLARM_MIRROR to a server that has the file"
    try:
        return Path(files.fetch(name, downloader=save))
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise UserError(f"{failed} ({cause}); {remedy}") from error
    except ValueError as error:
        raise UserError(f"{failed}: its SHA-256 is not the pinned {sha256}; {remedy}") from error
