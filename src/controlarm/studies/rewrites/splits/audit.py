"""Look for leaks in the finished split, without trusting the groups that it was dealt by."""

from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.groups.near_duplicates import similar_pairs
from controlarm.rewrites.placeholders import unnumbered
from controlarm.studies.rewrites.splits.held_out import Withheld
from controlarm.studies.rewrites.splits.sets import DOMAIN, MODEL, PERIOD, PROMPT, SPLITS, TEST, UNUSED

SWALLOWING_SHARE = 0.25


def audit_split(items: pl.DataFrame, withheld: Withheld, jaccard: float) -> dict[str, Any]:
    """The checks and their counts, all zero, and any warnings. A leak raises UserError."""
    # Held-out prompts and models rewrite test passages, and no system learns from either domain or period.
    used = items.filter(pl.col("set") != UNUSED).with_columns(
        side=pl.col("set").replace({PROMPT: TEST, MODEL: TEST, PERIOD: DOMAIN})
    )
    used = used.with_columns(text=pl.Series(unnumbered(used["original"])))
    texts = used.unique("text")
    near = similar_pairs(texts["text"].to_list(), jaccard)[0]
    ordinary = used.filter(pl.col("set").is_in(SPLITS))

    def shared(frame: pl.DataFrame, column: str) -> int:
        return (
            frame.drop_nulls(column).group_by(column).agg(pl.col("side").n_unique()).filter(pl.col("side") > 1).height
        )

    leaks = {
        "documents in two splits": shared(used, "document"),
        "authors in two splits": shared(used.explode("authors", empty_as_null=True), "authors"),
        "identical originals in two splits": shared(used, "text"),
        "near-duplicate originals in two splits": int((texts["side"][near[:, 0]] != texts["side"][near[:, 1]]).sum()),
        "pairs of a held-out discipline in a split": ordinary.filter(withheld.in_domain).height,
        "pairs of the held-out period in a split": ordinary.filter(withheld.in_period).height,
        "pairs of a held-out prompt in a split": ordinary.filter(withheld.by_prompt).height,
        "pairs of a held-out model in a split": ordinary.filter(withheld.by_model).height,
    }
    if found := [f"{name}: {count:,}" for name, count in leaks.items() if count]:
        raise UserError(f"the split leaks ({'; '.join(found)}); make it again with `dvc repro --force split`")
    sizes = items.unique("document")["group"].value_counts()["count"].sort()
    largest, share = sizes[-1], sizes[-1] / sizes.sum()
    warning = (
        f"One connected group holds {largest:,} of {sizes.sum():,} documents ({share:.0%}), so the evaluation sets "
        "come from the rest alone. Look for a common author name or a boilerplate passage that links them."
    )
    return {
        "leaks": leaks,
        "groups": len(sizes),
        "largest_group": largest,
        "near_duplicate_pairs": len(near),
        "authors_given": bool(items["authors"].list.len().sum()),
        "warnings": [warning] * (share > SWALLOWING_SHARE),
    }
