"""Pairs that cannot serve are quarantined, each with the first reason that applies."""

import json
import re

import polars as pl

from controlarm.rewrites.placeholders import PLACEHOLDER, restore, works_of
from controlarm.studies.rewrites.protocol import Validation

_EDITED = r"(re-?written|revised|polished|refined|improved|rephrased|reworded|paraphrased|edited|corrected|enhanced)"
_TEXT = r"(version|paragraph|text|passage|abstract|sentences?|draft|rewrite|revision|paraphrase)"
_ASSENT = (
    r"(sure( thing)?|certainly|of course|absolutely|okay|ok|alright|great|no problem|oh|hello( there)?|hi( there)?)"
)
_OPENING = (
    rf"{_ASSENT}\s*[!,.]"
    rf"|(here(['\u2019]s| is| are)|below (is|are)|the following is|i(['\u2019]ve| have) {_EDITED})"
    rf"\b[^.:\n]{{0,80}}\b{_TEXT}\b"
    rf"|(the |a |my |your )?({_EDITED}( and \w+)?( {_TEXT})?( is)?|{_TEXT}|output|response)[*_ ]*(:|\n)"
    r"|here you go|as requested|i(['\u2019]m| am) sorry|i apologi[sz]e"
)
_ANYWHERE = (
    r"as an ai|as a (large )?language model|i am a chatbot|(i )?hope (this|that) helps|let me know (if|whether)"
    r"|(i(['\u2019]m|['\u2019]d be| am| would be)) (happy|glad|here) to (help|assist)"
    r"|feel free to (ask|reach|let|share)"
    r"|i (cannot|can['\u2019]t|am unable to) (help|assist|rewrite|fulfill?)|would you like me to"
    r"|thanks?( you)? for (sharing|providing|your)|please (find|see) (below|the|my|a)"
    r"|(please|could you) (provide|share)"
    rf"|(your|the original|the given|the provided) (paragraph|passage)|{_EDITED} version of (your|the original)"
    rf"|the {_EDITED} (paragraph|passage)"
    rf"|here(['\u2019]s| is) (a|an|the|my|your) [^.:\n]{{0,60}}{_TEXT}[^.:\n]{{0,80}}:\W*\w+"
    rf"|this ({_EDITED} )?(version|revision|rewrite) (maintains|keeps|retains|preserves|aims|employs|enhances|improves)"
)
# A Unicode word boundary sends every text with an accent to a far slower engine.
CHAT = rf"(?i)^\W*({_OPENING})|\b({_ANYWHERE})\b".replace(r"\b", r"(?-u:\b)")


def validate(pairs: pl.DataFrame, rules: Validation) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The valid pairs, and the others with their `reason`."""
    original, rewrite = pl.col("original"), pl.col("rewrite")
    ratio = rewrite.str.len_chars() / original.str.len_chars()
    optional = {
        "unchanged": ("the rewrite equals the original", original == rewrite),
        "chat": (
            "chat filler or a refusal",
            pl.lit(pairs["rewrite"].str.contains(CHAT) & ~pairs["original"].str.contains(CHAT)),
        ),
        "length": ("the rewrite is much shorter or longer", ~ratio.is_between(*rules.length_ratio)),
        "placeholders": ("a citation, equation or link differs", pl.lit(_references_differ(pairs))),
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


def _references_differ(pairs: pl.DataFrame) -> pl.Series:
    """Citations may be regrouped, reordered or repeated, and `Delhi (1737)` may become `Delhi in 1737`."""

    def differ(texts: tuple[str, str], spans: dict[str, str]) -> bool:
        works = [{work for name in PLACEHOLDER.finditer(text) for work in works_of(spans[name[0]])} for text in texts]
        words = [set(re.findall(r"[\w'\u2019-]+", restore(text, spans))) for text in texts]
        return any(
            work.isdecimal() or not set(work.split()) <= words[1 - side]
            for side in (0, 1)
            for work in works[side] - works[1 - side]
        )

    names = pairs.select(pl.col("original", "rewrite").str.extract_all(PLACEHOLDER.pattern).list.sort().list.join(""))
    suspect = names["original"] != names["rewrite"]
    rows = pairs.filter(suspect).select("original", "rewrite", "spans").iter_rows()
    found = [differ((original, rewrite), json.loads(spans)) for original, rewrite, spans in rows]
    return suspect.scatter(suspect.arg_true(), pl.Series(found, dtype=pl.Boolean))
