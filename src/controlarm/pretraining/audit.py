"""Are the corpora disjoint by source: from each other, from the gallery, and from the alignment's training rows?"""

import itertools
from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.pretraining.corpora import PARTS
from controlarm.sources.identity import SPLITS, rows_of

FORMAT_VERSION = 1


def audit_corpora(parts: pl.DataFrame, identity: pl.DataFrame) -> dict[str, Any]:
    """Fail on any shared source. Rows of the source whose own source is unknown cannot be compared, and are counted."""
    sources = {part: set(parts.filter(part=part)["source"]) for part in PARTS}
    unknown = {}
    for split in SPLITS:
        rows = rows_of(identity, split)
        if not rows["known"].any():
            raise UserError(f"no {split} row has a known source, so nothing can be shown disjoint from it; name them")
        sources[split] = set(rows["source"])
        unknown[split] = {"rows": len(rows), "unknown": int((~rows["known"]).sum())}
    pairs = [*itertools.combinations(PARTS, 2), *itertools.product(PARTS, SPLITS)]
    for one, other in pairs:
        if shared := sources[one] & sources[other]:
            raise UserError(
                f"the corpora are not disjoint: {one} and {other} share {len(shared):,} sources, the first being "
                f"{min(shared)!r}; give each source to one corpus, and run `dvc repro --force -s corpora`"
            )
    return {"format_version": FORMAT_VERSION, "disjoint_pairs": pairs, "splits": unknown}
