"""What each set holds, or why the data cannot support it."""

from dataclasses import asdict
from typing import Any

import polars as pl

from controlarm.studies.rewrites.splits.held_out import Withheld
from controlarm.studies.rewrites.splits.sets import DOMAIN, MODEL, PERIOD, PROMPT, SPLITS, UNUSED, VARIANT, members

SETTINGS = {
    DOMAIN: ("discipline", "disciplines"),
    PERIOD: ("year", "until_year"),
    PROMPT: ("variant", "prompts"),
    MODEL: ("model", "models"),
    VARIANT: ("variant", "variant"),
}
FORMAT_VERSION = 1


def describe_sets(items: pl.DataFrame, withheld: Withheld) -> dict[str, Any]:
    """The content of sets.json. A set of one document has no interval, and is unavailable."""
    sets = {}
    for name in *SPLITS, *SETTINGS:
        part = items.filter(members(name, withheld.variant))
        counts = {
            "pairs": part.height,
            "passages": part["passage"].n_unique(),
            "documents": part["document"].n_unique(),
        }
        reason = "it has fewer than two documents" if counts["documents"] < 2 else None
        if name in SETTINGS:
            column, setting = SETTINGS[name]
            if items[column].is_null().all():
                reason = f"the pairs have no {column}"
            elif not getattr(withheld, setting):
                reason = f"nothing is held out; set held_out.{setting} in the source's file"
        sets[name] = counts | {"unavailable": reason}
    unused = items.filter(pl.col("set") == UNUSED)["unused"].value_counts().sort("unused")
    return {"format_version": FORMAT_VERSION, "withheld": asdict(withheld), "sets": sets, "unused": dict(unused.rows())}
