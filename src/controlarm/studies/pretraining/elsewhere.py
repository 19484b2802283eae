"""Encoders that a lab trained and ran itself. With `corpus: elsewhere`, the study reads their embeddings."""

from pathlib import Path

import polars as pl

from controlarm.provenance.formats import read_json, write_json
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.identity import rows_of
from controlarm.sources.precomputed import with_precomputed
from controlarm.sources.reduced import ROWS, common_width
from controlarm.sources.roles import SPLIT_OF_ROLE
from controlarm.sources.settings import Source
from controlarm.studies.pretraining.design import Profile, members

FORMAT_VERSION = 1
MARK = "elsewhere.json"
UNUSED_SETTINGS = "split", "tokens", "encoder", "training", "masked_share"


def mark_elsewhere(*folders: Path) -> None:
    """What a stage leaves in place of its output, where it has nothing to do."""
    for folder in folders:
        write_json(folder / MARK, {"format_version": FORMAT_VERSION})


def trained_elsewhere(data: Path) -> bool:
    return (data / "corpora" / MARK).exists()


def import_embeddings(source: Source, profile: Profile, identity: pl.DataFrame, data: Path) -> None:
    """Check and reduce every encoder's files into data/tokens, which the plan freezes before any fit."""
    for member in members(profile):
        given, folder = with_precomputed(source, member.name, "y"), data / "tokens" / member.name
        for role in given.embeddings:
            write_embeddings(given, role, len(rows_of(identity, SPLIT_OF_ROLE[role])), folder / role)
        common_width(folder, "y")


def imported(data: Path) -> dict[Path, Path]:
    """Where each imported file lies, by the place in data/texts at which the fits look for it."""
    return {
        data / "texts" / path.parts[-3] / f"{path.parts[-2]}.npy": path
        for path in sorted(data.glob(f"tokens/*/*/{ROWS}"))
    }


def imported_hashes(data: Path) -> dict[str, str]:
    """Of the files as the lab gave them, since another processor may round the reduced rows differently."""
    records = {f"{path.parts[-3]}/{path.parts[-2]}": path.with_name("cache.json") for path in imported(data).values()}
    return {name: read_json(path)["cache_sha256"] for name, path in records.items()}
