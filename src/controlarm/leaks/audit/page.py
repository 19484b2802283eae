"""The page that shows an audit's matches side by side."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from controlarm.leaks.audit.items import Items
from controlarm.leaks.images.thumbnails import thumbnails
from controlarm.report.page import render_page

if TYPE_CHECKING:
    from controlarm.leaks.audit.result import Audit

MOST_SHOWN, LONGEST_SIDE = 100, 240
MOST_WORDS, WORDS_BEFORE, LONGEST_WORD = 120, 15, 400

Marked = list[tuple[str, bool]]


@dataclass(frozen=True)
class Side:
    """`text` comes in pieces, each with whether the other side lacks it."""

    name: str
    group: str | None
    image: str | None
    text: Marked


def audit_page(result: "Audit", meanings: dict[str, str]) -> str:
    sections = [(name, result.matches.filter(detector=name)) for name in result.detectors]
    shown = [
        (name, pairs["test_row"].n_unique(), _cards(result, _spread(pairs)))
        for name, pairs in [*sections, ("near misses", result.near_misses)]
        if len(pairs)
    ]
    return render_page("leaks/assets/audit.html", result=result, meanings=meanings, shown=shown)


def _spread(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each test item's best match, from the weakest to the strongest, thinned evenly."""
    best = pairs.unique("test_row", keep="first").sort("score", "test_row")
    return best[np.unique(np.linspace(0, len(best) - 1, MOST_SHOWN).round().astype(int))]


def _cards(result: "Audit", pairs: pl.DataFrame) -> list[tuple[float, Side, Side]]:
    rows, other_rows = pairs["test_row"].to_list(), pairs["train_row"].to_list()
    texts = [
        _marked(_text(result.test, row), _text(result.train, other))
        for row, other in zip(rows, other_rows, strict=True)
    ]
    ours = _sides(result.test, rows, [both[0] for both in texts])
    theirs = _sides(result.train, other_rows, [both[1] for both in texts])
    return list(zip(pairs["score"], ours, theirs, strict=True))


def _sides(items: Items, rows: list[int], texts: list[Marked]) -> list[Side]:
    uris = thumbnails([items.images[row] for row in rows], LONGEST_SIDE) if items.images else [None] * len(rows)
    groups = [None] * len(rows) if items.groups is None else items.groups.gather(rows).to_list()
    return list(map(Side, items.names.gather(rows), groups, uris, texts))


def _text(items: Items, row: int) -> list[str]:
    return [] if items.texts is None else re.findall(rf"\S{{1,{LONGEST_WORD}}}\s?", items.texts[row] or "")


def _marked(ours: list[str], theirs: list[str]) -> tuple[Marked, Marked]:
    """Long texts are cut to the words around the first passage that they share."""
    keys = [[re.sub(r"\W", "", word.casefold()) for word in words] for words in (ours, theirs)]
    places = [{run: at for at, run in enumerate(zip(*(each[n:] for n in range(5)), strict=False))} for each in keys]
    met = next(((at, places[1][run]) for run, at in places[0].items() if run in places[1]), (0, 0))
    starts = [max(0, min(at - WORDS_BEFORE, len(each) - MOST_WORDS)) for at, each in zip(met, keys, strict=True)]
    a, b = (each[start : start + MOST_WORDS] for each, start in zip(keys, starts, strict=True))
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    sides = []
    for side, (words, start) in enumerate(zip((ours, theirs), starts, strict=True)):
        shared = {at for block in blocks for at in range(block[side], block[side] + block.size)}
        cut = [(word, at not in shared) for at, word in enumerate(words[start : start + MOST_WORDS])]
        gap = [("\N{HORIZONTAL ELLIPSIS} ", False)]
        sides.append(gap * (start > 0) + cut + gap * (start + MOST_WORDS < len(words)))
    return sides[0], sides[1]
