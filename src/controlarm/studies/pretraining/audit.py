"""Are the corpora disjoint by source: from each other, from the gallery, and from the alignment's training rows?"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.identity import SPLITS, rows_of
from controlarm.sources.roles import Role
from controlarm.studies.pretraining.corpora import PARTS

FORMAT_VERSION = 1
# Different scenes share a stock phrase now and then. Many shared texts mean that the ids hide an overlap.
LEAST_WORDS_COMPARED = 8
MOST_SHARED_TEXTS = 0.2


def audit_corpora(
    parts: pl.DataFrame, identity: pl.DataFrame, texts: Mapping[Role, Sequence[Sequence[str]]]
) -> dict[str, Any]:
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
    corpus = _wordings(parts["text"]).implode()
    verbatim = {role: _count_verbatim(role, items, corpus) for role, items in texts.items()}
    return {"format_version": FORMAT_VERSION, "disjoint_pairs": pairs, "splits": unknown, "verbatim": verbatim}


def _count_verbatim(role: Role, items: Sequence[Sequence[str]], corpus: pl.Series) -> dict[str, int]:
    """A check that does not rest on the ids."""
    own = _wordings(pl.Series([text for item in items for text in item], dtype=pl.String))
    if (found := int(own.is_in(corpus).sum())) > MOST_SHARED_TEXTS * len(own):
        raise UserError(
            f"{found:,} of the source's {len(own):,} longer {role} texts are in the corpora word for word, under "
            "other ids; name the corpus's sources as the source names its own"
        )
    return {"compared": len(own), "found": found}


def _wordings(texts: pl.Series) -> pl.Series:
    words = texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(r"\w+")
    return words.filter(words.list.len() >= LEAST_WORDS_COMPARED).list.join(" ")
