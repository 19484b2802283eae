"""A column of ids, and the words and numbers that they are made of."""

import html
import re
import string
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

import numpy as np
import polars as pl
from numpy.typing import NDArray

TOKEN = r"[0-9a-f]{24,}|[0-9a-f]{8,}\b|[0-9]+|[^\W0-9_]+"  # a hash, a number or a word
NUMBER_OR_HASH = r"((?:(?<![^\W_])-)?(?:[0-9a-f]{8,}|[0-9]+))"  # a hyphen after a letter or digit is no sign
HASH_START = 8
ESCAPES = r"(\\u[0-9a-fA-F]{4}|\\x[89a-fA-F][0-9a-fA-F])+"
IDS_AT_ONCE, IDS_SAMPLED = 1 << 16, 1 << 13
LEAST_BUCKET_BITS = 14
LEAST_STEM, LONGEST_AFFIX = 3, 16
LEAST_CODE_SHAPES = 8  # arrangements of letters and digits, that tell codes from names with numbers


def normalised(ids: pl.Series) -> pl.Series:
    """Without invisible characters, stray spaces and second forms of a letter."""
    return ids.str.normalize("NFKC").str.replace_all(r"\p{Cf}", "").str.replace_all(r"\s+", " ").str.strip_chars()


def loosened(ids: pl.Series) -> pl.Series:
    """In small letters, without escapes or accents, and with the digits 0 to 9."""
    if len(odd := ids.str.contains(r"[^ -$&-~]|&#?\w+;|\\[ux]").arg_true()):
        plain = pl.Series([_decoded(text) for text in ids.gather(odd)])
        ids = ids.clone().scatter(odd, plain.str.replace_all(r"\p{Mn}", "").str.replace_all(r"[^\w -~]", " "))
    return ids.str.to_lowercase()


def _decoded(text: str) -> str:
    text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), unquote(text))
    with suppress(UnicodeError):  # what only looks like an escape stays as it is
        escaped = re.sub(ESCAPES, lambda run: run[0].encode().decode("unicode_escape"), text)
        text = escaped.encode("utf-16", "surrogatepass").decode("utf-16")
        text = text.encode("latin-1").decode()  # the escapes may stand for bytes
    return re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), unicodedata.normalize("NFKD", text))


def tokens_of(loose: pl.Series) -> pl.Series:
    """The hashes, numbers and words of each id. Numbers lose their padding, so that 0 is empty."""
    found = loose.str.replace_all("_", " ", literal=True).str.extract_all(TOKEN)
    return found.list.eval(pl.element().str.strip_chars_start("0"))


def among(keys: pl.Series, others: pl.Series) -> pl.Series:
    """`is_in` by 64-bit hashes, which takes a fraction of its time and memory. Null is among nothing."""
    ours, theirs = keys.drop_nulls(), others.drop_nulls()
    if ours.is_empty() or theirs.is_empty() or ours.max() < theirs.min() or theirs.max() < ours.min():  # type: ignore[operator]
        return pl.repeat(False, len(keys), eager=True)
    return keys.hash().is_in(theirs.hash().implode()) & keys.is_not_null()


@dataclass(frozen=True)
class ByHash:
    """A number for each of some distinct hashes, which ascend. Other hashes have 0."""

    hashes: NDArray[np.uint64]
    values: NDArray[np.uint32]

    @classmethod
    def counting(cls, hashes: NDArray[np.uint64]) -> "ByHash":
        distinct, counts = np.unique(hashes, return_counts=True)
        return cls(distinct, counts.astype(np.uint32))

    def __getitem__(self, wanted: NDArray[np.uint64]) -> NDArray[np.uint32]:
        if not len(self.hashes):
            return np.zeros(len(wanted), np.uint32)
        # Hashes are spread evenly, so their first bits lead to within a step or two of their place.
        places, last = self._starts[self._bucket(wanted)], len(self.hashes) - 1
        found = self.hashes[places]
        early = np.flatnonzero(found < wanted)
        while len(early := early[places[early] < last]):
            places[early] = further = places[early] + 1
            found[early] = self.hashes[further]
            early = early[found[early] < wanted[early]]
        return np.asarray(self.values[places] * (found == wanted), np.uint32)

    def _bucket(self, hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
        return (hashes >> np.uint64(64 - self._bits)).view(np.int64)

    @property
    def _bits(self) -> int:
        return max(len(self.hashes).bit_length(), LEAST_BUCKET_BITS)

    @cached_property
    def _starts(self) -> NDArray[np.uint32]:
        sizes = np.bincount(self._bucket(self.hashes) + 1, minlength=1 << self._bits)
        return np.asarray(sizes.cumsum(dtype=np.uint32).clip(max=len(self.hashes) - 1), np.uint32)


@dataclass(frozen=True)
class IdColumn:
    """A column's ids as they are written, and the keys that they are compared by."""

    ids: pl.Series
    keys: pl.Series

    @cached_property
    def form(self) -> str | None:
        """A pattern that every id fits, if all are alike but for their numbers, hashes and short codes."""
        keys = self.keys.drop_nulls()
        for varying in NUMBER_OR_HASH, "([0-9a-z]+)":
            sample = [re.split(varying, key) for key in keys.gather_every(1 + len(keys) // 500)]
            if len({len(parts) for parts in sample}) == 1:
                form = "".join(map(_form_of_part, zip(*sample, strict=True)))
                if not re.search(r"\\[?#].*\[[01]-9", form) and keys.str.contains(f"^{form}$").all():
                    return form
        return None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Each distinct id, with the sum of its tokens' hashes and the hash of its letters and digits alone."""
        rows = pl.DataFrame({"id": self.ids, "key": self.keys, "text": self.keys})
        firsts = np.unique(self.keys.hash().to_numpy(), return_index=True)[1]
        if len(firsts) < len(rows) or self.keys.has_nulls():
            rows = rows[np.sort(firsts)].drop_nulls()
        # The key of 701.010 has lost a zero, which counts if the point marks thousands.
        if (decimal := rows["key"].str.contains(r"^[0-9]+\.[0-9]+$")).any():
            rows = rows.with_columns(text=rows["id"].zip_with(decimal, rows["key"]))
        parts = [rows["text"].slice(start, IDS_AT_ONCE) for start in range(0, len(rows) or 1, IDS_AT_ONCE)]
        with ThreadPoolExecutor(min(len(parts), pl.thread_pool_size())) as pool:
            return rows.hstack(pl.concat(pool.map(_hashed, parts))).with_row_index("row")

    @cached_property
    def counts(self) -> ByHash:
        """How often each token occurs."""
        return ByHash.counting(self.rows["tokens"].explode(empty_as_null=False).to_numpy())

    @cached_property
    def sample(self) -> pl.DataFrame:
        """Drawn at random, since two spellings may take turns."""
        chosen = np.random.default_rng(0).choice(len(self.rows), min(len(self.rows), IDS_SAMPLED), replace=False)
        return self.rows.select("id", "key", "text")[np.sort(chosen)]

    @cached_property
    def cuts(self) -> pl.DataFrame:
        """Each way to cut a `word` of the sample into a `stem` and an `affix` of letters, as `-thumb` or `raw-`."""
        words = self.sample.with_columns(word=loosened(self.sample["text"]).str.extract_all(r"[^\W_]+"))
        words = words.explode("word", empty_as_null=False).unique("word", keep="first", maintain_order=True)
        word, size = pl.col("word"), pl.col("size")
        sizes = pl.int_ranges(2, (word.str.len_chars().cast(pl.Int64) - LEAST_STEM).clip(0, LONGEST_AFFIX) + 1)
        words = words.with_columns(size=sizes).explode("size", empty_as_null=False)
        ends = words.with_columns(stem=word.str.head(-size), affix="-" + word.str.tail(size))
        starts = words.with_columns(stem=word.str.tail(-size), affix=word.str.head(size) + "-")
        cuts = pl.concat([ends, starts]).filter(~pl.col("affix").str.contains("[0-9]"))
        return cuts.with_columns(pl.col("stem").str.strip_chars_start("0")).filter(pl.col("stem").str.contains(r"\D"))

    def holders(self, tokens: Sequence[str]) -> int:
        """How many ids have the rarest of these tokens."""
        return int(self.counts[pl.Series(tokens, dtype=pl.String).hash().to_numpy()].min()) if tokens else 0

    def share(self, tokens: Sequence[str]) -> float:
        return self.holders(tokens) / max(1, len(self.rows))

    def holding(self, tokens: Sequence[str]) -> pl.DataFrame:
        return self.rows.filter(pl.col("tokens").list.contains(token) for token in pl.Series(tokens).hash())


def _hashed(keys: pl.Series) -> pl.DataFrame:
    loose = loosened(keys)
    tokens = tokens_of(loose).list.eval(pl.element().hash())
    letters = loose.str.replace_many(list(f"{string.punctuation} "), [""]).str.strip_chars_start("0")
    # Hashes are told by their start, since people shorten them.
    letters = letters.str.head(HASH_START).zip_with(letters.str.contains("^[0-9]*[a-f][0-9a-f]*$"), letters)
    return pl.DataFrame({"tokens": tokens, "total": tokens.list.sum(), "letters": letters.hash()})


def _form_of_part(values: Sequence[str]) -> str:
    if len(set(values)) == 1:
        return pl.escape_regex(values[0])
    if all(re.fullmatch("-?(0|[1-9][0-9]*)", value) for value in values):
        return "-?" * any(value[0] == "-" for value in values) + "(?:[1-9][0-9]*|[0-9])"
    width, shapes = max(map(len, values)), {re.sub("[a-z]", "a", re.sub("[0-9]", "0", value)) for value in values}
    if width < HASH_START and len(shapes) >= LEAST_CODE_SHAPES:
        padded = any(re.match("0.", value) for value in values)
        return f"[0-9a-z]{{{width}}}" if padded else f"(?:0|[1-9a-z][0-9a-z]{{0,{width - 1}}})"
    return f"[0-9a-f]{{{len(values[0])}}}"
