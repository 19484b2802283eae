"""The pairs of images that the detectors found. data/duplicates holds matches.json and pairs.parquet.

| column | meaning |
|---|---|
| detector, score | see detectors.py |
| split, row | the image behind a `train_y` row, or a `train_x` or `validation` image |
| other_split, other_row | a `train_x` or `validation` image |
| band | the position of the score among the detector's bands |
| matched | false for a near miss |
| same_source | whether the metadata already say that the two are one |
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.leaks.detectors import NearDuplicates
from controlarm.provenance.formats import read_record, write_json
from controlarm.tables.stored import read_stored_table, write_stored_table

FORMAT_VERSION = 1
SCHEMA = pl.Schema(
    {
        "detector": pl.String(),
        "split": pl.String(),
        "row": pl.Int64(),
        "other_split": pl.String(),
        "other_row": pl.Int64(),
        "score": pl.Float64(),
        "band": pl.Int64(),
        "matched": pl.Boolean(),
        "same_source": pl.Boolean(),
    }
)


@dataclass(frozen=True)
class Matches:
    """`inputs` has the hashes of what each detector read. `known_texts` share a known source with some image.

    `featureless` counts, by split, the images that have too little detail to be compared by their look.
    """

    settings: NearDuplicates
    inputs: dict[str, dict[str, Any]]
    known_texts: int
    pairs: pl.DataFrame
    featureless: dict[str, int] = field(default_factory=dict)

    def among_validation(self) -> NDArray[np.int64]:
        """[n, 2] validation rows that any detector matched."""
        return self.pairs.filter("matched", split="validation").select("row", "other_row").to_numpy()

    def of_texts(self, detector: str) -> pl.DataFrame:
        return self.pairs.filter(detector=detector, split="train_y")

    def beyond_metadata(self, detector: str) -> pl.DataFrame:
        """The pairs, near misses too, that join a training row to another set, and that the metadata do not join."""
        return self.pairs.filter(pl.col("split") != "validation", ~pl.col("same_source"), detector=detector)

    def with_validation(self) -> pl.DataFrame:
        """The matches of a training row, on either side, with a validation image."""
        return self.pairs.filter("matched", pl.col("split") != "validation", other_split="validation")


def write_matches(matches: Matches, folder: Path) -> None:
    write_stored_table(matches.pairs, folder / "pairs.parquet", FORMAT_VERSION)
    record = {"settings": matches.settings.model_dump(), "inputs": matches.inputs, "known_texts": matches.known_texts}
    record |= {"featureless": matches.featureless} if matches.featureless else {}
    write_json(folder / "matches.json", {"format_version": FORMAT_VERSION, **record})


def read_matches(folder: Path) -> Matches:
    record = read_record(folder / "matches.json", FORMAT_VERSION)
    pairs = read_stored_table(folder / "pairs.parquet", FORMAT_VERSION)
    settings = NearDuplicates(**record["settings"])
    return Matches(settings, record["inputs"], record["known_texts"], pairs, record.get("featureless", {}))
