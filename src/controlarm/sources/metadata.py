"""A source's metadata files, gathered into one folder, and the identity table that they give."""

import shutil
from pathlib import Path

import polars as pl

from controlarm.provenance.atomic import atomic_path
from controlarm.sources.coco import identity_from_archives
from controlarm.sources.demo import write_archives
from controlarm.sources.files import locate
from controlarm.sources.layout import ARCHIVES
from controlarm.sources.own import identity_from_tables
from controlarm.sources.own_tables import read_columns
from controlarm.sources.settings import Reading, Source
from controlarm.tables.stored import write_stored_table


def gather_metadata(source: Source, folder: Path) -> None:
    if source.world:
        write_archives(source.world, folder)
    for key, path in _gathered(source, folder).items():
        original = locate(source, source.metadata[key])
        if source.layout == "coco":
            with atomic_path(path) as scratch:
                shutil.copyfile(original, scratch)
        else:
            # A table may hold embeddings or images too, and this folder can be shared without those.
            write_stored_table(read_columns(original, key, source), path)


def identity_of(source: Source, folder: Path) -> pl.DataFrame:
    if source.layout == "coco":
        return identity_from_archives(folder)
    return identity_from_tables(_gathered(source, folder), Reading(ids=source.ids))


def _gathered(source: Source, folder: Path) -> dict[str, Path]:
    return {key: folder / (ARCHIVES[key] if source.layout == "coco" else f"{key}.parquet") for key in source.metadata}
