"""Whether the measures that are made for English apply to a text, and how its words are parted."""

from collections.abc import Sequence

import polars as pl

from controlarm.rewrites.metrics.lexicon import FUNCTION_WORDS, words_of
from controlarm.rewrites.placeholders import PLACEHOLDER

# Scripts that put no spaces between words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_FOREIGN = words_of("""
    der das und ist nicht ein eine einer mit von zu auf dem sich wir wurde wurden werden auch bei sind
    le la les des une est dans que qui pour sur avec nous sont pas du au aux ont cette
    el los las una es por para con del se en y fue como il di che sono della gli nel un
    os uma em com foi dos het een van niet zijn werd voor och att det som og ikke er
    nie jest na oraz ve bir bu ile ja ei yang dan dengan
""")
SHORT = 25  # words. A longer text in Latin letters is English only if it has English function words
LEAST_SHARE = 0.08


def is_english(texts: Sequence[str]) -> pl.Series:
    """A text that gives no sign of its language, such as a row of names or numbers, counts as English."""
    text = pl.col("text").str.replace_all(PLACEHOLDER.pattern, " ").str.to_lowercase()
    words = text.str.extract_all(r"\p{L}+")
    english, foreign = (
        words.list.eval(pl.element().is_in(known)).list.sum() for known in (FUNCTION_WORDS - {"a", "i"}, _FOREIGN)
    )
    latin = text.str.count_matches(r"\p{Latin}") >= 3 * text.str.count_matches(
        rf"[{UNSPACED}]"
    ) + text.str.count_matches(r"[\p{L}--\p{Latin}]")
    unlike = (foreign > english) & ((foreign > 1) | text.str.contains(r"[\p{L}--a-z]"))
    bare = (
        (words.list.len() > SHORT) & (english < LEAST_SHARE * words.list.len()) & text.str.contains(r"[\p{Latin}--a-z]")
    )
    return pl.DataFrame({"text": texts}, {"text": pl.String}).select(latin & ~unlike & ~bare).to_series()


def bleu_tokenisers(texts: Sequence[str]) -> pl.Series:
    """sacreBLEU's tokeniser for each text: `zh` for Chinese, `char` for other unspaced scripts, or `13a`."""
    text = pl.col("text")
    unspaced = text.str.count_matches(rf"[{UNSPACED}]")
    chinese = text.str.count_matches(r"\p{Han}") >= 0.95 * unspaced
    name = (
        pl.when(5 * unspaced <= text.str.count_matches(r"\p{L}")).then(pl.lit("13a")).when(chinese).then(pl.lit("zh"))
    )
    return pl.DataFrame({"text": texts}, {"text": pl.String}).select(name.otherwise(pl.lit("char"))).to_series()
