"""Which originals this site has scored or exported, so that a later plan cannot pass them off as unseen."""

import hashlib

import polars as pl

from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.manifest import now
from controlarm.rewrites.corpus.placeholders import unnumbered
from controlarm.rewrites.pins import site_store

FORMAT_VERSION = 1
COMMITTED_IDS = 200
EXPORTED = "exported"


def original_ids(pairs: pl.DataFrame) -> list[str]:
    """Sorted hashes of the texts, which no renaming of a source or its documents changes."""
    return sorted({hashlib.sha256(text.encode()).hexdigest()[:16] for text in unnumbered(pairs["original"].unique())})


def outcome_ids(pairs: pl.DataFrame) -> list[str]:
    """The smallest hashes: a sample that is short enough to commit, and that two overlapping sets have in common."""
    return original_ids(pairs)[:COMMITTED_IDS]


def note_originals(use: str, pairs: pl.DataFrame) -> None:
    """`use` is the phase that scored them, or EXPORTED."""
    ids = original_ids(pairs)
    path = site_store() / "seen" / use / f"{sha256_json(ids)}.json"
    if not path.exists():
        write_json(path, {"format_version": FORMAT_VERSION, "date": now(), "originals": ids}, indent=None)


def noted_originals(use: str) -> list[tuple[str, frozenset[str]]]:
    """The date on which each set of originals was first so used, and their ids."""
    records = (read_record(path, FORMAT_VERSION) for path in (site_store() / "seen" / use).glob("[!.]*.json"))
    return sorted((record["date"], frozenset(record["originals"])) for record in records)
