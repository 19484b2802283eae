"""Which originals have been scored or exported, so that no later plan, in any clone, can pass them off as unseen.

A record holds hashes alone and is named by them, so two sites never conflict over one. It goes into seen/, for git,
and into this site's store, which `git clean` spares.
"""

import hashlib
import json
from pathlib import Path

import polars as pl

from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.git import read_committed, versions
from controlarm.provenance.hashes import sha256_json
from controlarm.rewrites.placeholders import unnumbered
from controlarm.studies.rewrites import layout

FORMAT_VERSION = 1
OUTCOME_IDS = 200
EXPORTED = "exported"


def original_ids(pairs: pl.DataFrame) -> list[str]:
    """Sorted hashes of the texts, which no renaming of a source or its documents changes."""
    return sorted({hashlib.sha256(text.encode()).hexdigest()[:16] for text in unnumbered(pairs["original"].unique())})


def outcome_ids(pairs: pl.DataFrame) -> list[str]:
    """The smallest hashes, which stand for all in a registration."""
    return original_ids(pairs)[:OUTCOME_IDS]


def note_originals(use: str, pairs: pl.DataFrame) -> None:
    """`use` is the phase that scored them, or EXPORTED."""
    ids = original_ids(pairs)
    for folder in _folders():
        write_json(folder / f"{use}-{sha256_json(ids)[:16]}.json", {"format_version": FORMAT_VERSION, "ids": ids}, None)


def noted_originals(use: str) -> set[str]:
    """From this site, and from every commit that git knows: deleting a record does not undo what was seen."""
    pattern, study = f"{use}-*.json", layout.lasting_study()
    paths = {path.name: path for folder in _folders() for path in folder.glob(pattern)}
    records = {name: read_record(path, FORMAT_VERSION) for name, path in paths.items()}
    for commit, _, path in versions(study, f"{layout.SEEN}/{pattern}"):
        if Path(path).name not in records:
            records[Path(path).name] = json.loads(read_committed(study, commit, path) or "{}")
    return set().union(*(record.get("ids", ()) for record in records.values()))


def _folders() -> list[Path]:
    return [layout.site_store() / layout.SEEN, layout.lasting_study() / layout.SEEN]
