"""The form in which texts are compared."""

import polars as pl

from controlarm.groups.shingles import UNSPACED


def normalised(texts: pl.Series) -> pl.Series:
    """Lower-case words with single spaces between them, and no punctuation. A symbol, such as + or $, is a word.

    A text with no word becomes null, which equals nothing.
    """
    words = (
        texts.str.replace_all(r"['\x{2018}\x{2019}\x{b4}`\x{fe0f}\p{Cf}]", "")  # apostrophes and what is invisible
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"[^\p{L}\p{M}\p{N}\p{S} ]", " ")
        .str.replace_all(rf"[\p{{S}}{UNSPACED}]", " $0 ")
        .str.replace_all("  +", " ")
        .str.strip_chars(" ")
    )
    return words.replace("", None)
