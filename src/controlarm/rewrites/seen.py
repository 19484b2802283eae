"""Which originals have been scored at this site, so that no plan can be locked after a look at its results."""

import hashlib

import polars as pl

from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.manifest import now
from controlarm.rewrites.corpus.placeholders import unnumbered
from controlarm.rewrites.pins import site_store

FORMAT_VERSION = 1
COMMITTED_IDS = 200


def original_ids(pairs: pl.DataFrame) -> list[str]:
    """Sorted hashes of the texts, which no renaming of a source or its documents changes."""
    return sorted({hashlib.sha256(text.encode()).hexdigest()[:16] for text in unnumbered(pairs["original"].unique())})


def outcome_ids(pairs: pl.DataFrame) -> list[str]:
    """The smallest hashes: a sample that is short enough to commit, and that two overlapping sets have in common."""
    return original_ids(pairs)[:COMMITTED_IDS]


def note_scoring(phase: str, pairs: pl.DataFrame) -> None:
    ids = original_ids(pairs)
    path = site_store() / "scored" / phase / f"{sha256_json(ids)}.json"
    if not path.exists():
        write_json(path, {"format_version": FORMAT_VERSION, "date": now(), "originals": ids}, indent=None)


def scorings(phase: str) -> list[tuple[str, frozenset[str]]]:
    """The date on which each set of originals was first scored, and their ids."""
    records = (read_record(path, FORMAT_VERSION) for path in (site_store() / "scored" / phase).glob("[!.]*.json"))
    return sorted((record["date"], frozenset(record["originals"])) for record in records)
