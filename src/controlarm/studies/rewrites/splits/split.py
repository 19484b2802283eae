"""The split as later stages read it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.provenance.formats import read_record
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import read_frame
from controlarm.studies.rewrites.splits.describe import FORMAT_VERSION
from controlarm.studies.rewrites.splits.held_out import Withheld
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS, members


@dataclass(frozen=True)
class Split:
    items: pl.DataFrame
    withheld: Withheld
    sets: dict[str, dict[str, Any]]
    unused: dict[str, int]

    def available(self, *names: str) -> list[str]:
        return [name for name in names if not self.sets[name]["unavailable"]]

    def pairs(self, *names: str) -> pl.DataFrame:
        """The pairs of those of the sets that are available."""
        wanted = (members(name, self.withheld.variant) for name in self.available(*names))
        return self.items.filter(pl.any_horizontal(pl.lit(False), *wanted))

    @property
    def confirmatory(self) -> pl.DataFrame:
        return self.pairs(*CONFIRMATORY_SETS)


def load_split(folder: Path = Path()) -> Split:
    record = read_record(layout.made(folder / layout.SETS), FORMAT_VERSION)
    return Split(read_frame(folder / layout.ITEMS), Withheld(**record["withheld"]), record["sets"], record["unused"])
