"""Pairs that cannot serve are quarantined, each with the first reason that applies (E2)."""

import polars as pl

from controlarm.rewrites.placeholders import PLACEHOLDER
from controlarm.studies.rewrites.protocol import Validation

CHAT = (
    r"(?i)^\W*((sure|certainly|of course|absolutely|okay|ok|oh|hello|hi)\s*[!,.]"
    r"|here(['\u2019]s| is| are)\b[^.:\n]{0,80}\b(version|paragraph|text|passage|rewrite|revision)\b"
    r"|(the )?(rewritten|revised|polished|refined|improved) (version|paragraph|text|passage)( is)?\W*:"
    r"|i(['\u2019]m| am) sorry|i apologi[sz]e|i (cannot|can['\u2019]t) (help|assist|rewrite|fulfill?))"
    r"|\bas an ai\b|\bi hope this helps\b|\blet me know if you\b"
).replace(r"\b", r"(?-u:\b)")  # a Unicode boundary sends every text with an accent to a far slower engine


def validate(pairs: pl.DataFrame, rules: Validation) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The valid pairs, and the others with their `reason`."""
    original, rewrite = pl.col("original"), pl.col("rewrite")
    ratio = rewrite.str.len_chars() / original.str.len_chars()
    optional = {
        "unchanged": ("the rewrite equals the original", original == rewrite),
        "chat": ("chat filler or a refusal", rewrite.str.contains(CHAT) & ~original.str.contains(CHAT)),
        "length": ("the rewrite is much shorter or longer", ~ratio.is_between(*rules.length_ratio)),
        "placeholders": ("a citation, equation or link differs", _placeholders(original) != _placeholders(rewrite)),
    }
    text = original.str.replace_all(PLACEHOLDER.pattern, "${1}")
    faults = [
        ("no document", pl.col("document").is_null()),
        ("a text has no words", ~original.str.contains(r"\w") | ~rewrite.str.contains(r"\w")),
        (
            "a text is too long",
            pl.max_horizontal(original.str.len_chars(), rewrite.str.len_chars()) > rules.most_characters,
        ),
        ("a repeated row", ~pl.col("pair_id").is_first_distinct()),
        ("the passage has several originals", text.filter(text != "").n_unique().over("passage") > 1),
        *(fault for check, fault in optional.items() if check in rules.checks),
    ]
    reasons = pl.coalesce(pl.when(condition).then(pl.lit(reason)) for reason, condition in faults)
    spaced = pairs.with_columns(pl.col("original", "rewrite").str.replace_all(r"\s{2,}|[^\S ]", " "))
    judged = pairs.hstack(spaced.select(reason=reasons))
    return judged.filter(pl.col("reason").is_null()).drop("reason"), judged.drop_nulls("reason")


def _placeholders(text: pl.Expr) -> pl.Expr:
    return text.str.extract_all(PLACEHOLDER.pattern).list.sort().list.join("")
