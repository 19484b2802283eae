"""Citations, equations and links as placeholders such as [[CIT1]], and back."""
# ruff: noqa: RUF001

import re
from collections.abc import Mapping

import polars as pl

PLACEHOLDER = re.compile(r"\[\[(CIT|EQ|URL|TAG)\d+\]\]")
MEANINGS = {"CIT": "[citation]", "EQ": "[equation]", "URL": "[link]", "TAG": "[tag]"}

_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_CAPITAL = "A-ZÀ-ÖØ-ÞĀ-ŽА-Я"
_NAME = rf"(?!(?:{_MONTHS}|In|Since|From|Until|Spring|Summer|Fall|Winter)\b)"
_NAME += r"(?:(?:van|von|de|der|den|del|di|da|le|la) ){0,2}"
_NAME += rf"[{_CAPITAL}][^\W\d_]{{1,30}}(?:['’-][^\W\d_]{{1,30}}){{0,2}}"
_AUTHORS = rf"{_NAME}(?:(?:,| and| &|, and|, &)? {_NAME}){{0,5}}(?: et al\.?)?"
_YEARS = r"(?:1[6-9]|20)\d\d[a-z]?(?:[,;] ?(?:(?:1[6-9]|20)\d\d[a-z]?|[a-z]\b)){0,9}(?:, pp?\. ?\d+(?:[-–]\d+)?)?"
_WORKS = rf"(?:(?:e\.g\.|cf\.|see(?: also)?),? )?{_AUTHORS},? {_YEARS}(?: ?; ?{_AUTHORS},? {_YEARS}){{0,30}}"
_KINDS = {
    # Whatever already looks like a placeholder is set aside too, which keeps the mapping reversible.
    "TAG": [r"\[\[[^\[\]\n]{1,80}\]\]"],
    "URL": [
        r"\\url\{[^{}]{1,500}\}",
        r"\b(?:https?://|www\.|doi: ?10\.)(?:[^\s<>\"()\[\]]|\([^\s()]{1,100}\))*(?:[\w/=#]|\([^\s()]{1,100}\))",
    ],
    "EQ": [
        r"\$\$[^$]{1,2000}\$\$",
        # As in Pandoc, the marks hug their content and no digit follows, so that two prices make no equation.
        r"(?<![\w\\])\$(?=[^\s$])[^$\n]{1,300}(?<=[^\s\\(])\$(?!\d)",
        r"\\\((?s:.{1,1000}?)\\\)",
        r"\\\[(?s:.{1,2000}?)\\\]",
        r"\\begin\{(?P<environment>(?:equation|align|gather)\*?)\}(?s:.{1,4000}?)\\end\{(?P=environment)\}",
    ],
    "CIT": [
        r"\\[a-z]{0,5}cite[a-z]{0,6}\*?(?:\[[^\[\]]{0,80}\]){0,2}\{[^{}]{1,500}\}",
        r"\[[1-9]\d{0,2}(?: ?[,;–-] ?[1-9]\d{0,2}){0,40}\]",
        rf"\({_WORKS}\)",
        rf"\[{_WORKS}\]",
        rf"\b{_NAME}(?: et al\.?| & {_NAME}) \({_YEARS}\)",
    ],
}
_ANY_KIND = "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _KINDS.items())
# Most places cannot open a span, and most texts have none. These two say so far sooner than the patterns do.
SPAN = re.compile(rf"(?=[\[\\$({_CAPITAL}]|[dhlvw](?<!\w.))(?:{_ANY_KIND})")
_MAY_HAVE_SPAN = re.compile(r"[\[\\$]|://|www\.|doi:|\([^()]*\d{4}")


def protect(text: str, spans: dict[str, str]) -> str:
    """Put placeholders in. `spans`, the text of each placeholder, is reused where it fits and extended otherwise."""

    def placeholder(match: re.Match[str]) -> str:
        name = next((name for name, span in spans.items() if span == match[0]), None)
        if name is None:
            opening = f"[[{match.lastgroup}"
            name = f"{opening}{1 + sum(name.startswith(opening) for name in spans)}]]"
            spans[name] = match[0]
        return name

    return SPAN.sub(placeholder, text) if _MAY_HAVE_SPAN.search(text) else text


def protect_output(text: str, spans: Mapping[str, str]) -> str:
    """An outside system's output in placeholder form, whether it came with placeholders or with what they stand for."""
    known = dict(spans)

    def placeholder(match: re.Match[str]) -> str:
        in_the_users_table = match[0] in spans.values() and match[0] not in spans
        return match[0] if PLACEHOLDER.fullmatch(match[0]) and not in_the_users_table else protect(match[0], known)

    return SPAN.sub(placeholder, text)


def restore(text: str, spans: Mapping[str, str]) -> str:
    """A placeholder that stands for nothing, as a system may invent, becomes a word such as [citation]."""
    return PLACEHOLDER.sub(lambda match: spans.get(match[0], MEANINGS[match[1]]), text)


def unnumbered(texts: pl.Series) -> list[str]:
    """For comparing texts of different pairs, whose placeholders are numbered apart."""
    return texts.str.replace_all(PLACEHOLDER.pattern, " ${1} ").to_list()
