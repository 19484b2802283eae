"""Which originals have been scored or exported, so that no later plan, in any clone, can pass them off as unseen.

A hash of one passage would let anyone test a guess at it, so such ids stay at this site. Git gets a *mark*: one digest
of all the source's originals together, and a bit for each. Only a clone that has all those originals can read it.
"""

import base64
import hashlib
import json
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from controlarm.provenance.formats import read_json, read_record, write_json
from controlarm.provenance.git import read_committed, versions
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.site import memory_folders
from controlarm.rewrites.placeholders import unnumbered
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.params import load_params
from controlarm.studies.rewrites.splits.split import load_split

FORMAT_VERSION = 2
EXPORTED = "exported"
REAL, SYNTHETIC = "real", "synthetic"
OLD_RECORDS = (
    "Note: version 0.1 wrote a hash of each scored or exported original into seen/, metrics/schedule.json, the lock "
    "and the ledger. Those of seen/ have now been replaced. Any that you committed are still in git's history, where "
    "whoever can guess a passage word for word can confirm it. See docs/rewrites.md before you share that history."
)


def original_ids(pairs: pl.DataFrame) -> list[str]:
    """Sorted hashes of the texts, which no renaming of a source or its documents changes. Never commit them."""
    return sorted({hashlib.sha256(text.encode()).hexdigest()[:16] for text in unnumbered(pairs["original"].unique())})


@dataclass(frozen=True)
class Originals:
    """The sorted `ids` of all the originals of a source."""

    ids: list[str]
    kind: str = REAL

    @cached_property
    def digest(self) -> str:
        return f"{self.kind}-{sha256_json(self.ids)[:32]}"

    def mark(self, ids: Iterable[str]) -> str:
        bits = np.packbits(np.isin(self.ids, list(ids)))
        return f"{self.digest}:{base64.b64encode(bits.tobytes()).decode()}"

    def outcomes(self, pairs: pl.DataFrame) -> list[str]:
        """What a lock and a run record of the pairs that they score. The digest ties every split of these data."""
        return [self.digest, self.mark(original_ids(pairs))] if pairs.height else []

    def read(self, entries: Iterable[str]) -> tuple[set[str], bool]:
        """The ids behind marks and version 1's plain ids, and whether any real ones are unknown at this site."""
        found, unknown = set[str](), False
        for entry in entries:
            digest, _, bits = entry.partition(":")
            if re.fullmatch("[0-9a-f]{16}", entry):
                found.add(entry)
            elif bits and digest == self.digest:
                rows = np.flatnonzero(np.unpackbits(np.frombuffer(base64.b64decode(bits), np.uint8)))
                found.update(self.ids[row] for row in rows)
            elif kept := [path for path in _private_files(entry) if path.exists()]:
                found.update(read_json(kept[0])["ids"])
            elif bits:
                unknown |= digest.startswith(REAL) and self.kind == REAL
        return found, unknown


def source_originals(folder: Path = Path()) -> Originals:
    synthetic = load_source(load_params(folder).source, folder).synthetic
    return Originals(original_ids(load_split(folder).items), SYNTHETIC if synthetic else REAL)


def note_originals(use: str, pairs: pl.DataFrame, source: Originals | None = None) -> None:
    """`use` is the phase that scored them, or EXPORTED. Without a `source`, the pairs are all that it has."""
    ids = original_ids(pairs)
    source = source or Originals(ids)
    _replace_old_records(source)
    _note(use, ids, source)


def noted(use: str) -> set[str]:
    """The entries of this site, and of every commit that git knows: deleting a record does not undo what was seen."""
    pattern, study = f"{use}-*.json", layout.lasting_study()
    folders = study / layout.SEEN, layout.site_store() / layout.SEEN, *memory_folders(Path(), "originals")
    records = {path.name: _read(path) for folder in folders for path in folder.glob(pattern)}
    for commit, _, path in versions(study, f"{layout.SEEN}/{pattern}"):
        if Path(path).name not in records:
            records[Path(path).name] = json.loads(read_committed(study, commit, path) or "{}")
    entries = {entry for record in records.values() for entry in record.get("marks", record.get("ids", []))}
    # A mark that replaced an old record of another source says no more than that record, which history still has.
    plain = (record["ids"] for record in records.values() if "ids" in record and "marks" not in record)
    return entries - {Originals(ids).mark(ids) for ids in plain}


def _note(use: str, ids: list[str], source: Originals) -> None:
    mark = source.mark(ids)
    public = {"format_version": FORMAT_VERSION, "marks": [mark]}
    for path in _private_files(mark, use):
        write_json(path, public | {"ids": ids}, None)
    write_json(layout.lasting_study() / layout.SEEN / path.name, public, None)


def _private_files(mark: str, use: str = "*") -> list[Path]:
    name, folders = f"{use}-{sha256_json(mark)[:16]}.json", memory_folders(Path(), "originals")
    return [path for folder in folders for path in (folder.glob(name) if use == "*" else [folder / name])]


def _read(path: Path) -> dict[str, list[str]]:
    return read_record(path, FORMAT_VERSION, {1: dict})


def _replace_old_records(source: Originals) -> None:
    records = {path: _read(path) for path in (layout.lasting_study() / layout.SEEN).glob("*-*.json")}
    old = {path: record["ids"] for path, record in records.items() if "ids" in record}
    for path, ids in old.items():
        _note(path.name.partition("-")[0], ids, source if set(ids) <= set(source.ids) else Originals(ids))
        path.unlink()
    if old and source.kind == REAL:
        print(OLD_RECORDS, file=sys.stderr)
