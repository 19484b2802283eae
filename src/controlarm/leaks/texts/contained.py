"""The `contained` detector: how much of a test text one training text holds, in runs of five words."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from controlarm.groups.pairs import SCHEMA
from controlarm.groups.shingles import Counts, runs_of

RUN = 5
# A run in more test texts than both of these is a template, such as an instruction, and shows no leak.
TEMPLATE_TEXTS, TEMPLATE_SHARE = 10, 0.01
MOST_OF_IT, LEAST_WORDS_OF_PART = 0.7, 13
LEAST_WORDS_OF_WHOLE, LEAST_CHARACTERS = 8, 24
DOCUMENT_IS_LONGER = 3  # times; only such a text can contain one of fewer than LEAST_WORDS_OF_WHOLE words
LEAST_WORDS_OF_PASSAGE = 50
MOST_JOINED = 4_000_000


@dataclass(frozen=True)
class Runs:
    """The test texts' runs without the templates. `texts` counts each text's `words`, and its `own` in those runs."""

    runs: pl.DataFrame
    texts: pl.DataFrame

    def own_share(self) -> pl.Series:
        share = pl.when(pl.col("words") >= RUN).then(pl.col("own") / pl.col("words")).otherwise(1.0)
        return self.texts.select(share).to_series()


def index_runs(texts: pl.Series) -> Runs:
    runs, words = _runs(texts)
    runs = runs.filter(pl.col("row").n_unique().over("run") <= max(TEMPLATE_TEXTS, TEMPLATE_SHARE * len(texts)))
    counts = pl.DataFrame({"words": words, "characters": texts.str.len_chars()}).with_row_index("row")
    counts = counts.join(_covered(runs, "row"), on="row", how="left", maintain_order="left")
    return Runs(runs, counts.rename({"covered": "own"}).fill_null(0))


def contained_pairs(ours: Runs, theirs: pl.Series) -> pl.DataFrame:
    """The score is the share of our text that theirs holds; or of theirs, where that is a passage of ours."""
    runs, words = _runs(theirs)
    holders = ours.runs.group_by("run").len()
    shared = runs.join(holders, on="run").unique(["row", "run"]).select("run", "len", other_row="row").sort("other_row")
    # Their texts are taken whole, a few at a time, so that the join stays small.
    shared = shared.with_columns(part=pl.col("len").cast(pl.Int64).cum_sum() // MOST_JOINED)
    parts = shared.with_columns(pl.col("part").min().over("other_row")).partition_by("part") or [shared]
    return pl.concat(_matched(ours, part, words) for part in parts)


def _matched(ours: Runs, shared: pl.DataFrame, their_words: Counts) -> pl.DataFrame:
    pairs = _covered(shared.join(ours.runs, on="run"), "row", "other_row").join(ours.texts, on="row")
    pairs = pairs.with_columns(theirs=their_words[pairs["other_row"].to_numpy()])
    covered, own, theirs = pl.col("covered"), pl.col("own"), pl.col("theirs")
    long_enough = (own >= LEAST_WORDS_OF_WHOLE) | (theirs >= DOCUMENT_IS_LONGER * pl.col("words"))
    whole = (covered == own) & long_enough & (pl.col("characters") >= LEAST_CHARACTERS)
    smaller = pl.when(theirs >= LEAST_WORDS_OF_PASSAGE).then(pl.min_horizontal(own, theirs)).otherwise(own)
    score = (covered / smaller).clip(upper_bound=1)
    most = (score >= MOST_OF_IT) & (covered >= LEAST_WORDS_OF_PART)
    return pairs.filter(whole | most).select("row", "other_row", score=score.round(3)).cast(SCHEMA)


def _runs(texts: pl.Series) -> tuple[pl.DataFrame, Counts]:
    """Each run with its text's `row` and its `place` there, and the number of words in each text."""
    split = texts.str.split(" ")
    words = split.list.len().to_numpy().astype(np.int64)
    rows = np.flatnonzero(words >= RUN).astype(np.uint32)
    hashes, counts = runs_of(split.gather(rows).explode().drop_nulls().hash().to_numpy(), words[rows], RUN)
    places = np.arange(len(hashes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return pl.DataFrame({"run": hashes, "row": np.repeat(rows, counts), "place": places}), words


def _covered(runs: pl.DataFrame, *by: str) -> pl.DataFrame:
    """How many words lie in the runs of each group."""
    continued = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in by)
    added = pl.when(continued).then(pl.col("place").diff().clip(upper_bound=RUN)).otherwise(RUN)
    return runs.sort(*by, "place").with_columns(covered=added).group_by(by).agg(pl.col("covered").sum())
