"""B1's tokens, and the search for phrases among them. A phrase is some keys, joined by spaces."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from controlarm.rewrites.metrics.ngrams import Integers
from controlarm.rewrites.placeholders import PLACEHOLDER

TOKEN = rf"\s*(?:{PLACEHOLDER.pattern}|\w+(?:['\u2019.-]\w+)*|\S)"
TEXTS_A_BATCH = 4_000


@dataclass(frozen=True)
class Tokens:
    """Of some texts, end to end. Text i has those from `bounds[i]` to `bounds[i + 1]`. A key is bare and lower-case."""

    keys: pl.Series
    bounds: Integers

    def find(self, phrases: pl.Series) -> pl.DataFrame:
        """The `start` and `length` of each `phrase` wherever it occurs. A place is followed while it opens one."""
        words, ends = phrases.str.split(" "), np.repeat(self.bounds[1:], np.diff(self.bounds))
        starts, so_far, found = np.arange(len(self.keys)), self.keys, []
        for length in range(1, words.list.len().to_numpy().max(initial=1) + 1):
            whole = so_far.is_in(phrases.implode())
            found.append(pl.DataFrame({"start": starts, "phrase": so_far}).filter(whole).with_columns(length=length))
            openings = words.filter(words.list.len() > length).list.head(length).list.join(" ")
            going = so_far.is_in(openings.implode()).to_numpy() & (starts + length < ends[starts])
            starts = starts[going]
            so_far = so_far.filter(going) + " " + self.keys[starts + length]
        return pl.concat(found)

    def texts_of(self, places: pl.Series) -> Integers:
        return np.searchsorted(self.bounds, places.to_numpy(), "right") - 1


def tokenise(texts: pl.Series) -> tuple[Tokens, pl.Series]:
    """And each token as it was spelled, with the space before it."""
    lists = texts.str.extract_all(TOKEN)
    spelled, bounds = lists.explode(empty_as_null=False), np.concatenate([[0], np.cumsum(lists.list.len(), dtype=int)])
    return Tokens(spelled.str.strip_chars_start().str.to_lowercase(), bounds), spelled
