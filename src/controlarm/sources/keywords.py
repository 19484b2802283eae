"""Categories of texts that have no labelled image, derived from keywords."""

import polars as pl

from controlarm.sources.vocabulary import CATEGORY_OF_WORD

_CATEGORY_OF_FORM = {word + ending: name for word, name in CATEGORY_OF_WORD.items() for ending in ("", "s", "es")}
del _CATEGORY_OF_FORM["cares"], _CATEGORY_OF_FORM["skies"], _CATEGORY_OF_FORM["manes"]
_PATTERN = rf"\b(?:{'|'.join(sorted(_CATEGORY_OF_FORM, key=len, reverse=True))})\b"


def mentioned_categories(text: pl.Expr) -> pl.Expr:
    """The COCO categories that each text names, in order of first mention."""
    words = text.str.to_lowercase().str.extract_all(_PATTERN)
    return words.list.eval(pl.element().replace_strict(_CATEGORY_OF_FORM)).list.unique(maintain_order=True)


def first_category(text: pl.Expr) -> pl.Expr:
    return mentioned_categories(text).list.first().fill_null("none")
