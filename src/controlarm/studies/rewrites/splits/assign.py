"""Deal whole groups of linked documents to the sets."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.groups.components import connected_groups
from controlarm.groups.near_duplicates import similar_pairs
from controlarm.provenance.hashes import sha256_json
from controlarm.rewrites.placeholders import unnumbered
from controlarm.studies.rewrites.protocol import Splitting
from controlarm.studies.rewrites.splits.held_out import Withheld
from controlarm.studies.rewrites.splits.sets import DOMAIN, MODEL, PERIOD, PROMPT, SPLITS, TEST, TRAIN, UNUSED, VAL


def assign_sets(pairs: pl.DataFrame, withheld: Withheld, rules: Splitting) -> pl.DataFrame:
    """The pairs with their `group`, their `set` and, where that is unused, the reason in `unused`."""
    documents = pairs.unique("document").sort("document").select("document", "authors", "discipline", "year")
    documents = documents.with_columns(
        group=_groups(documents, pairs, rules.jaccard),
        held=pl.when(withheld.in_domain).then(pl.lit(DOMAIN)).when(withheld.in_period).then(pl.lit(PERIOD)),
    )
    # A group cannot be both held out and trained on, so its smaller part is given up.
    held = pl.col("held").is_not_null()
    documents = documents.with_columns(kept=held == (held.mean().over("group") >= 0.5))
    splits = _deal(documents.filter(pl.col("kept") & ~held), rules)
    documents = documents.join(splits, on="group", how="left").select(
        "document", "group", "kept", home=pl.coalesce("held", "split")
    )
    prompt, model, home = withheld.by_prompt, withheld.by_model, pl.col("home")
    unused = (
        pl.when(~pl.col("kept"))
        .then(pl.lit("linked across the border of a held-out domain or period"))
        .when(prompt & model)
        .then(pl.lit("both prompt and model are held out"))
        .when((prompt | model) & (home != TEST))
        .then(pl.lit("a held-out prompt or model outside test"))
    )
    name = pl.when(unused.is_not_null()).then(pl.lit(UNUSED)).when(prompt).then(pl.lit(PROMPT))
    items = pairs.join(documents, on="document", maintain_order="left")
    items = items.with_columns(set=name.when(model).then(pl.lit(MODEL)).otherwise(home), unused=unused)
    for split in TRAIN, VAL, TEST:
        if items.filter(pl.col("set") == split)["document"].n_unique() < 2:
            largest = documents["group"].value_counts()["count"].max()
            left = items.filter(pl.col("set").is_in(SPLITS))["document"].n_unique()
            raise UserError(
                f"{split} would have fewer than two documents: of {documents.height:,} documents, {left:,} have pairs "
                f"that are not held out, and the largest group linked by authors and near-duplicates has {largest!s}; "
                "add documents, or change `held_out` in the source's file"
            )
    return items.drop("kept", "home")


def _groups(documents: pl.DataFrame, pairs: pl.DataFrame, jaccard: float) -> NDArray[np.int64]:
    """Texts and authors are nodes beside the documents, so that n uses of one cost n links and not n squared."""
    numbers = documents.select("document", "authors").with_row_index("row")
    passages = pairs.unique("passage").join(numbers, on="document")
    originals = unnumbered(passages["original"])
    texts = {text: number for number, text in enumerate(dict.fromkeys(originals))}
    authors = numbers.explode("authors", empty_as_null=True).drop_nulls("authors")
    first_text, first_author = documents.height, documents.height + len(texts)
    links = [
        np.column_stack([passages["row"], [first_text + texts[text] for text in originals]]),
        first_text + similar_pairs(list(texts), jaccard)[0],
        np.column_stack([authors["row"], first_author + authors["authors"].rank("dense")]),
    ]
    return connected_groups(first_author + authors.height + 1, np.concatenate(links))[: documents.height]


def _deal(documents: pl.DataFrame, rules: Splitting) -> pl.DataFrame:
    """Groups stand in the order of a hash and are cut at the shares, so that more data moves few of them.

    A group that would fill half of val or test alone goes to train, and the others share what is left.
    """
    groups = documents.group_by("group").agg(pl.col("document").min(), size=pl.len())
    groups = groups.with_columns(
        order=pl.Series([sha256_json([rules.seed, name]) for name in groups["document"]], dtype=pl.String)
    )
    groups = groups.sort("order")
    sizes, shares = groups["size"].to_numpy().astype(float), np.array([getattr(rules, name) for name in SPLITS])
    large = sizes > max(min(rules.val, rules.test) / 2 * sizes.sum(), np.median(sizes) * 2 if len(sizes) else 0)
    quotas = shares * sizes.sum()
    quotas[0] = max(quotas[0] - sizes[large].sum(), 0)
    small = np.where(large, 0, sizes)
    cuts = np.cumsum(quotas)[:-1] * small.sum() / max(quotas.sum(), 1)
    places = np.where(large, 0, np.searchsorted(cuts, np.cumsum(small) - small / 2))
    return groups.select("group", split=pl.Series([SPLITS[place] for place in places], dtype=pl.String))
