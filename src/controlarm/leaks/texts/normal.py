"""The form in which texts are compared."""

import polars as pl

from controlarm.groups.shingles import UNSPACED

# What scraping leaves in prose. Other tags stay, since they may be code.
MARKUP = r"(?i)</?(a|b|br|div|em|i|p|span|strong)( [^<>]*=[^<>]*| ?/)?>|&(amp|nbsp|quot);|\x1b\[[0-9;]*m"
APOSTROPHES_AND_INVISIBLES = r"['\x{2018}\x{2019}\x{b4}`\x{fe0f}\p{Cf}]|&#39;"


def normalised(texts: pl.Series) -> pl.Series:
    """Lower-case words with single spaces between them, and no punctuation. A symbol, such as + or $, is a word.

    A text with no word becomes null, which equals nothing.
    """
    words = (
        texts.str.replace_all(MARKUP, " ")
        .str.replace_all(APOSTROPHES_AND_INVISIBLES, "")
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"[^\p{L}\p{M}\p{N}\p{S} ]", " ")
        .str.replace_all(rf"[\p{{S}}{UNSPACED}]", " $0 ")
        .str.replace_all("  +", " ")
        .str.strip_chars(" ")
    )
    return words.replace("", None)
