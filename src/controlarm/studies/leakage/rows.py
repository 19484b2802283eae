"""What the audit found of each row. data/rows has train.parquet and test.parquet, which name the rows and stay here."""

import hashlib
from pathlib import Path

import numpy as np
import polars as pl

from controlarm.leaks.audit.identities import are_row_numbers
from controlarm.leaks.audit.run import audit
from controlarm.provenance.formats import write_json
from controlarm.studies.leakage.sets import Set
from controlarm.studies.leakage.settings import SETS, Reading
from controlarm.tables.stored import read_stored_table, write_stored_table

FORMAT_VERSION = 1


def write_rows(sets: list[Set], reading: Reading, data: Path) -> str:
    """Also data/audit, as `controlarm audit` writes it, and its counts in data/audit.json. Returns its sentences."""
    options = reading.model_dump(include={"text", "id", "group", "image", "embedding", "ids", "aligned", "cosine"})
    found = audit(sets[0].items, sets[1].items, **options)
    found.write(data / "audit")
    write_json(
        data / "audit.json", {key: found.summary()[key] for key in ("format_version", "detectors", "thresholds")}
    )
    for name, each in zip(SETS, sets, strict=True):
        rows = np.arange(len(each.items))
        table = pl.DataFrame({"name": each.items.names}).with_columns(
            pl.Series(f"by {detector}", np.isin(rows, found.matches.filter(detector=detector)[f"{name}_row"]))
            for detector in found.detectors
        )
        if isinstance(each.y, pl.Series) and not reading.pair:
            table = table.with_columns(label=each.y)
        if name == "test":
            table = table.with_columns(item=pl.Series(_fingerprints(each, _numbered(sets))))
        elif found.train_groups is not None:
            table = table.with_columns(group=pl.Series(found.train_groups))
        write_stored_table(table, data / "rows" / f"{name}.parquet", FORMAT_VERSION)
    return str(found)


def read_rows(data: Path, name: str) -> pl.DataFrame:
    return read_stored_table(data / "rows" / f"{name}.parquet", FORMAT_VERSION)


def _fingerprints(test: Set, numbered: bool) -> list[str]:
    """By which this site knows the same test items again, in another file or among fewer rows."""
    items = test.items
    if items.images:
        contents = (file.read() for file in items.images)
    elif items.texts is not None and (items.ids is None or numbered):
        contents = (text.encode() for text in items.texts.fill_null(""))
    elif items.embeddings is not None and (items.ids is None or numbered):
        contents = (row.tobytes() for row in items.embeddings)
    else:
        contents = (name.encode() for name in items.names)
    return [hashlib.sha256(content).hexdigest()[:16] for content in contents]


def _numbered(sets: list[Set]) -> bool:
    return all(each.items.ids is not None for each in sets) and are_row_numbers(sets[1].items, sets[0].items)
