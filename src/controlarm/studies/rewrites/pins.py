"""Users' files, pinned by a keyed SHA-256. Names and pins are committed; keys and places stay at this site.

The plain hash of a file with one passage would let any reader of git confirm a guess at it. A key follows from many
files together, so a second site that has them all can check its copies, and whoever lacks any one of them cannot.
"""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.pins import FORMAT_VERSION, Pinned, Place
from controlarm.provenance.site import project_root, site_folder

TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")


class Pin(Pinned):
    file: str


def files_of(path: Path, kind: str = "source") -> list[Path]:
    """The file itself, or the files of a folder that can be of this kind."""
    suffixes = (*TABLES, ".txt") if kind == "corpus" else TABLES
    if path.is_file():
        return [path]
    # Excel keeps a ~$ file beside each open workbook.
    files = sorted(file for file in path.glob("[!.~]*") if file.is_file() and file.suffix.lower() in suffixes)
    if not files:
        raise UserError(f"{path} holds no file that ends in {', '.join(suffixes)}; name the folder that does")
    return files


def pin_files(files: Sequence[Path], kept: Sequence[Pin], secret: str | None = "") -> list[Pin] | None:
    """Pin the files, and note where they lie. None if they are not those of the pins that are to be `kept`.

    The key follows from the files and the `secret`. With None it is random, and no other site can check its copies.
    """
    root, pins = project_root(), list(kept)
    if [pin.file for pin in kept] != [file.name for file in files] or any(
        digest(root, pin.sha256, file) != pin.sha256 for pin, file in zip(kept, files, strict=True)
    ):
        key = secrets.token_hex() if secret is None else sha256_json([_keyed(secret, file) for file in files])
        pins = [Pin(file=file.name, sha256=_keyed(key, file)) for file in files]
        if kept and pins != list(kept):
            return None
        for pin in pins:
            write_json(_key_record(root, pin.sha256), {"format_version": FORMAT_VERSION, "key": key})
    for file, pin in zip(files, pins, strict=True):
        Place(root, "table", pin.sha256).remember(file)
    return pins


def remember_folder(path: Path, pins: Sequence[Pin]) -> None:
    """So that a run notices a file that is put beside them later."""
    hashes = [pin.sha256 for pin in pins]
    place = Place(project_root(), "tables", sha256_json(hashes))
    place.remember(path)
    place.note_check(hashes, [pin.file for pin in pins])


def locate(pinned: Pin, command: str) -> Path:
    """A path whose bytes have been checked. `command` is the one that pins the file."""
    place = Place(project_root(), "table", pinned.sha256, command, pinned.file)
    return place.locate(pinned.sha256, digest=partial(digest, place.root, pinned.sha256))


def digest(root: Path, sha256: str, file: Path) -> str:
    """The file's hash under the key of the pin `sha256`."""
    return _keyed(key, file) if (key := key_of(root, sha256)) else sha256_file(file)


def key_of(root: Path, sha256: str) -> str | None:
    """None for a pin of release 0.1.0, and for one whose files this site has not been given."""
    record = _key_record(root, sha256)
    return read_record(record, FORMAT_VERSION)["key"] if record.exists() else None


def _key_record(root: Path, sha256: str) -> Path:
    return site_folder(root) / "rewrites/keys" / f"{sha256}.json"


def _keyed(key: str, file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hmac.new(key.encode(), digestmod="sha256")).hexdigest()
