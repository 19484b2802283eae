"""Citations, equations and links as placeholders such as [[CIT1]], and back."""
# ruff: noqa: RUF001

import re
from collections.abc import Mapping

import polars as pl

PLACEHOLDER = re.compile(r"\[\[(CIT|EQ|URL|TAG)\d+\]\]")
MEANINGS = {"CIT": "[citation]", "EQ": "[equation]", "URL": "[link]", "TAG": "[tag]"}
QUOTES = {'"': '"', "\u201c": "\u201d", "\u00ab": "\u00bb", "\u201e": "\u201c", "'": "'", "```": "```"}

_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_OPENERS = "In|Since|From|Until|As|By|See|The|For|Following|Unlike|Like|While|However|Recently|Moreover|Both|And|But"
_CAPITAL = "A-ZÀ-ÖØ-ÞĀ-ŽА-Я"
_GAP = r"\s{1,12}"  # text from a PDF breaks its lines anywhere
_NAME = rf"(?!(?:{_MONTHS}|{_OPENERS}|Spring|Summer|Fall|Winter)\b)"
_NAME += rf"(?:(?:van|von|de|der|den|del|di|da|le|la){_GAP}){{0,2}}"
_NAME += rf"[{_CAPITAL}][^\W\d_]{{1,30}}(?:['’-]\n?[^\W\d_]{{1,30}}){{0,2}}"
_AND, _OTHERS = rf",?{_GAP}(?:and|&)", rf",?{_GAP}et{_GAP}al\.?"
_AUTHORS = rf"{_NAME}(?:(?:{_AND}|,)?{_GAP}{_NAME}){{0,5}}(?:{_OTHERS})?"
_YEAR = r"(?:1[6-9]|20)\d\d[a-z]?"
_YEARS = rf"{_YEAR}(?:[,;]\s?(?:{_YEAR}|[a-z]\b)){{0,9}}(?:,\spp?\.\s?\d+(?:[-–]\d+)?)?"
_WORK = rf"{_AUTHORS},?{_GAP}{_YEARS}"
_WORKS = rf"\s?(?:(?:e\.g\.|cf\.|see(?:\salso)?),?{_GAP})?{_WORK}(?:\s?;\s{{0,12}}{_WORK}){{0,30}}\s?"
_IN_THE_SENTENCE = rf"\b{_NAME}(?:{_OTHERS}|(?:,{_GAP}{_NAME}){{0,4}}{_AND}{_GAP}{_NAME})?{_GAP}\({_YEARS}\)"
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
        r"\[[1-9]\d{0,2}(?:\s?[,;–-]\s?[1-9]\d{0,2}){0,40}\]",
        rf"\({_WORKS}\)",
        rf"\[{_WORKS}\]",
        _IN_THE_SENTENCE,
    ],
}
_ANY_KIND = "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _KINDS.items())
# Most places cannot open a span, and most texts have none. These two say so far sooner than the patterns do.
SPAN = re.compile(rf"(?=[\[\\$({_CAPITAL}]|[dhlvw](?<!\w.))(?:{_ANY_KIND})")
_MAY_HAVE_SPAN = re.compile(r"[\[\\$]|://|www\.|doi:|\([^()]*\d{4}")
_TWO_NUMBERS = re.compile(r"\[(\d+),\s?(\d+)\]")
_BEFORE_AN_INTERVAL = re.compile(
    r"(?i)(?:[∈=]|\b(?:between|within|(?:range|interval|scale|domain|CI)s?(?:\s+(?:of|is|was|are|were))?:?"
    r"|(?:l(?:ies?|ay|ying)|fall(?:s|ing)?|fell|is|are|was|were|be|values?|scores?|numbers?|integers?|uniform(?:ly)?"
    r"|rang(?:es?|ed|ing)|var(?:y|ies|ied)|bounded|sampled|drawn|chosen|rated|distributed|(?:re)?scaled|clipped"
    r"|normali[sz]ed|mapped)\s+(?:in|on|to|from|over)))\s*$"
)
_AS_THE_ORIGINAL_HAS = "original "  # before a placeholder, as a key of `spans`


def protect(text: str, spans: dict[str, str]) -> str:
    """Put placeholders in. `spans`, the text of each placeholder, is reused where it fits and extended otherwise.

    Protect the rewrite first and its original second: a citation that only changes form keeps its placeholder.
    """
    unused = [name for name in spans if name.startswith("[[CIT") and spans[name] not in text]

    def placeholder(match: re.Match[str]) -> str:
        span = match[0]
        if _is_interval(match):
            return span
        if name := next((name for name, known in spans.items() if known == span), None):
            return name.removeprefix(_AS_THE_ORIGINAL_HAS)
        if name := next((name for name in unused if works_of(spans[name]) == works_of(span)), None):
            unused.remove(name)
            spans[_AS_THE_ORIGINAL_HAS + name] = span
            return name
        opening = f"[[{match.lastgroup}"
        name = f"{opening}{1 + sum(name.startswith(opening) for name in spans)}]]"
        spans[name] = span
        return name

    return SPAN.sub(placeholder, text) if _MAY_HAVE_SPAN.search(text) else text


def works_of(span: str) -> frozenset[str]:
    """What a span refers to, whatever its form: `(Lu and Roy, 2018)` and `Lu & Roy (2018)` are one work."""
    if re.fullmatch(r"\[[\d\s,;–-]+\]", span):
        ranges = re.findall(r"(\d+)(?:\s?[–-]\s?(\d+))?", span)
        return frozenset(str(n) for first, last in ranges for n in (first, *range(int(first), int(last or 0) + 1)))
    if re.fullmatch(rf"[(\[]{_WORKS}[)\]]|{_IN_THE_SENTENCE}", span):
        works = re.finditer(rf"({_AUTHORS}),?{_GAP}\(?({_YEARS})", span.replace("-\n", "-"))
        return frozenset(
            " ".join([*re.findall(_NAME, work[1]), year]) for work in works for year in re.findall(_YEAR, work[2])
        )
    return frozenset([" ".join(span.split())])


def _is_interval(match: re.Match[str]) -> bool:
    """`[1, 5]` cites two works unless the words before it announce a range."""
    ends = _TWO_NUMBERS.fullmatch(match[0])
    before = match.string[max(match.start() - 40, 0) : match.start()]
    return bool(ends and int(ends[1]) < int(ends[2]) and _BEFORE_AN_INTERVAL.search(before))


def protect_output(text: str, spans: Mapping[str, str]) -> str:
    """An outside system's output in placeholder form, whether it came with placeholders or with what they stand for."""
    known = dict(spans)

    def placeholder(match: re.Match[str]) -> str:
        in_the_users_table = match[0] in spans.values() and match[0] not in spans
        if _is_interval(match) or (PLACEHOLDER.fullmatch(match[0]) and not in_the_users_table):
            return match[0]
        return protect(match[0], known)

    return SPAN.sub(placeholder, text)


def restore(text: str, spans: Mapping[str, str], original: bool = False) -> str:
    """A placeholder that stands for nothing, as a system may invent, becomes a word such as [citation].

    The `original` gets its own form of each citation back, and any other text the rewrite's.
    """
    own = _AS_THE_ORIGINAL_HAS * original
    return PLACEHOLDER.sub(lambda match: spans.get(own + match[0]) or spans.get(match[0], MEANINGS[match[1]]), text)


def unquoted(text: str, source: str) -> str:
    """Without the quotation marks that a model put around its whole answer, where its `source` had none."""
    for opening, closing in QUOTES.items():
        inner = text.removeprefix(opening).removesuffix(closing)
        wrapped = len(inner) == len(text) - len(opening + closing) and not source.startswith(tuple(QUOTES))
        # In `"A" beat "B"` the first mark inside closes a quotation, and so the outer two are no pair.
        if wrapped and not re.match(rf"[^{opening}{closing}]*\S{closing}(?!\w)", inner):
            return inner.strip()
    return text


def unnumbered(texts: pl.Series) -> list[str]:
    """For comparing texts of different pairs, whose placeholders are numbered apart."""
    return texts.str.replace_all(PLACEHOLDER.pattern, " ${1} ").to_list()
