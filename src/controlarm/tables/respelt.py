"""Evidence that two columns spell some of their ids in two ways.

No list of spellings is complete, so none is kept. Each id without an exact match is paired with the other column's id
that shares its rarest words and numbers. What the two differ in then decides: something added, or other punctuation,
is a respelling. One word swapped for another is too, unless chance explains it, as for `train_12` and `val_12`.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from urllib.parse import unquote

import numpy as np
import polars as pl
from numpy.typing import NDArray

TOKEN = r"[0-9a-f]{8,}\b|[0-9]+|[^\W0-9_]+"  # a hash, a number or a word
ENDING = r"(\.[a-z][a-z0-9]*)+([?#].*)?$|[?#].*"  # extensions, a query and a fragment
FOLDERS = r"^.*[/\\]"
PHRASE = r"[^\W\d_]+([ _,'-]+([^\W\d_]+|\(.*\)))*|.* [0-9]+( .*)?|[0-9]+ .*"
SPLIT_WORDS = {
    "train",
    "training",
    "tr",
    "val",
    "valid",
    "validation",
    "dev",
    "test",
    "testing",
    "te",
    "eval",
    "holdout",
}
MOST_SHARING = 8  # tokens that more ids share point to none of them
LEAST_REPEATS = 3
MOST_JUDGED, MOST_SWAPS_JUDGED = 3000, 30
SHIFTS = (-3, -2, -1, 1, 2, 3)
BY_CHANCE = 1e-3


def loosened(ids: pl.Series) -> pl.Series:
    """In small letters, without percent-encoding or accents."""
    if len(odd := ids.str.contains("[^ -$&-~]").arg_true()):
        plain = pl.Series([unicodedata.normalize("NFKD", unquote(text)) for text in ids.gather(odd)])
        ids = ids.clone().scatter(odd, plain.str.replace_all(r"\p{Mn}", ""))
    return ids.str.to_lowercase()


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
class IdColumn:
    """A column's ids as they are written, and the keys that they are compared by."""

    ids: pl.Series
    keys: pl.Series

    @cached_property
    def form(self) -> str | None:
        """A pattern that every id fits, if all are alike but for their numbers and hashes."""
        keys = self.keys.drop_nulls()
        sample = [re.split("([0-9a-f]{8,}|[0-9]+)", key) for key in keys.gather_every(1 + len(keys) // 500)]
        if len({len(parts) for parts in sample}) != 1:
            return None
        form = "".join(map(_form_of_part, zip(*sample, strict=True)))
        return form if not re.search(r"\\[?#].*\[0-9", form) and keys.str.contains(f"^{form}$").all() else None

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Each distinct id, with the sum of its tokens' hashes and the hash of its letters and digits alone."""
        rows = pl.DataFrame({"id": self.ids, "key": self.keys}).drop_nulls().unique("key", maintain_order=True)
        loose = loosened(rows["key"])
        tokens = tokens_of(loose).list.eval(pl.element().hash())
        squashed = loose.str.replace_all(r"[\W_]+", "").str.strip_chars_start("0").hash()
        return rows.with_columns(tokens=tokens, total=tokens.list.sum(), squashed=squashed).with_row_index("row")

    @cached_property
    def tokens(self) -> pl.DataFrame:
        return self.rows.select("row", token="tokens").explode("token", empty_as_null=False)

    @cached_property
    def counts(self) -> pl.DataFrame:
        return self.tokens.group_by("token").len().sort("token")

    def holders(self, tokens: Sequence[str]) -> int:
        """How many ids have the rarest of these tokens."""
        known, counts, wanted = *self._sorted_counts, pl.Series(tokens, dtype=pl.String).hash().to_numpy()
        places = np.searchsorted(known, wanted) % max(1, len(known))
        return int(counts[places].min()) if tokens and len(known) and (known[places] == wanted).all() else 0

    def share(self, tokens: Sequence[str]) -> float:
        return self.holders(tokens) / max(1, len(self.rows))

    @cached_property
    def _sorted_counts(self) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
        return self.counts["token"].to_numpy(), self.counts["len"].to_numpy()

    def holding(self, tokens: Sequence[str]) -> pl.DataFrame:
        return self.rows.filter(pl.col("tokens").list.contains(token) for token in pl.Series(tokens).hash())


def respelt_pairs(one: IdColumn, other: IdColumn, elsewhere: Sequence[IdColumn] = ()) -> list[tuple[str, str]]:
    """Some ids of `one`, each with an id of `other` that is likely the same thing. Empty where there is no evidence.

    A way of naming that a column `elsewhere` has too is taken as that column's, and not as a second spelling.
    """
    if one.form and one.form == other.form:
        return []
    return _evidence(one, other, elsewhere) or [pair[::-1] for pair in _evidence(other, one, elsewhere)]


def _form_of_part(values: Sequence[str]) -> str:
    if len(set(values)) == 1:
        return pl.escape_regex(values[0])
    if all(re.fullmatch("0|[1-9][0-9]*", value) for value in values):
        return "(?:[1-9][0-9]*|[0-9])"
    return f"[0-9a-f]{{{len(values[0])}}}"


def _evidence(one: IdColumn, other: IdColumn, elsewhere: Sequence[IdColumn]) -> list[tuple[str, str]]:
    pairs = _nearest(one, other)
    # Pairs that differ in the same tokens have the same difference of sums. The commonest differences go first.
    judged = pairs.with_columns(repeats=pl.len().over("difference"), rank=pl.int_range(pl.len()).over("difference"))
    judged = judged.filter(pl.col("rank") < 20).top_k(MOST_JUDGED, by=["repeats", "difference", "row"])
    judged = judged.sort("repeats", "difference", "row", descending=[True, False, False])
    ours, theirs = one.rows[judged["row"]], other.rows[judged["partner"]]
    found, swaps = [], {}
    for ids, pair, difference in zip(
        zip(ours["id"], theirs["id"], strict=True),
        map(_Pair, _spelt(ours), _spelt(theirs), judged["repeats"]),
        judged["difference"],
        strict=True,
    ):
        if pair.is_padded_out(one, other):
            found.append(ids)
        elif all(pair.swapped) and (pair.repeats >= LEAST_REPEATS or pair.swaps_a_usual_word(other)):
            if difference not in swaps and len(swaps) < MOST_SWAPS_JUDGED:
                swaps[difference] = pair.is_reworded(one, other, elsewhere)
            if swaps.get(difference):
                found.append(ids)
    return list(dict.fromkeys(found))


def _nearest(one: IdColumn, other: IdColumn) -> pl.DataFrame:
    """For each `row` of `one` that `other` lacks, the `partner` that shares most of its rarest tokens."""
    unmatched = one.rows.filter(~among(one.rows["key"], other.rows["key"]))
    shared = one.counts.join(other.counts, on="token").select("token", count=pl.col("len") + pl.col("len_right"))
    shared = shared.filter(pl.col("count") != max(len(one.rows) + len(other.rows), 1000)).sort("count", "token")
    shared = shared.select("token").with_row_index("rarity")

    def leads(column: IdColumn) -> pl.DataFrame:
        """For each id, a hash of its rarest token, one of its two rarest, and so on; and one of its letters."""
        ordered = column.tokens.join(shared, on="token").sort("row", "rarity")
        rows, sums = ordered["row"].to_numpy(), ordered["token"].to_numpy().cumsum()
        places = np.arange(len(rows))
        starts = np.maximum.accumulate(np.where(np.diff(rows, prepend=-1) != 0, places, 0))
        lead = sums - np.append(np.uint64(0), sums)[starts]
        letters = column.rows.select("row", lead="squashed", depth=pl.lit(1 << 30, pl.Int64))
        return pl.concat([pl.DataFrame({"row": rows, "lead": lead, "depth": places - starts}), letters])

    theirs = leads(other).select("lead", partner="row")
    ours = leads(one).filter(pl.col("row").is_in(unmatched["row"].implode()))
    pairs = ours.join(theirs.filter(pl.len().over("lead") <= MOST_SHARING), on="lead")
    pairs = pairs.filter(pl.col("depth") == pl.col("depth").max().over("row")).sort("row", "partner")
    difference = one.rows["total"].gather(pairs["row"]) - other.rows["total"].gather(pairs["partner"])
    return pairs.select("row", "partner", difference=difference)


@dataclass(frozen=True)
class _Spelt:
    text: str
    tokens: list[str]
    name: list[str]  # the tokens before the ending
    file: list[str]  # and after the folders

    @property
    def letters(self) -> str:
        return re.sub(r"[\W_]", "", self.text).lstrip("0")

    @property
    def punctuation(self) -> str:
        return re.sub(r"[^\W_]", "", self.text)


def _spelt(rows: pl.DataFrame) -> Iterator[_Spelt]:
    loose = loosened(rows["key"])
    names = loose.str.replace(ENDING, "")
    return map(_Spelt, loose, *(tokens_of(part).to_list() for part in (loose, names, names.str.replace(FOLDERS, ""))))


@dataclass(frozen=True)
class _Pair:
    ours: _Spelt
    theirs: _Spelt
    repeats: int  # how many pairs differ in the same way

    @cached_property
    def swapped(self) -> tuple[list[str], list[str]]:
        """The tokens that only ours has, and those that only theirs has."""
        return _without(self.ours.tokens, self.theirs.tokens), _without(self.theirs.tokens, self.ours.tokens)

    def is_padded_out(self, one: IdColumn, other: IdColumn) -> bool:
        """Whether the two differ only in punctuation, padding, folder or ending, or one is the other and more."""
        ours, theirs = self.ours, self.theirs
        if ours.letters == theirs.letters and (ours.punctuation != theirs.punctuation or ours.text == theirs.text):
            return True
        if re.fullmatch("[0-9a-f]*", ours.text + theirs.text):
            return False
        if ours.name == theirs.name:  # unless what tells ids apart lies in the ending, as in watch?v=12
            return not all(self.swapped) or _is_rare(ours.name, MOST_SHARING, one, other) or self._swaps_extensions()
        moved = ours.file == theirs.file and self.repeats < LEAST_REPEATS and not self._swaps_splits()
        if moved and _is_rare(ours.file, 1, one) and _is_rare(ours.file, 1, other):
            return True
        short, long = sorted((ours, theirs), key=lambda spelt: len(spelt.name))
        if not short.name or not _within(short.name, long.name):
            return False
        added = _without(long.name, short.name)
        fewer, more = sorted(column.holders(added) for column in (one, other))
        if (self.repeats >= max(LEAST_REPEATS, more / 20)) or (not fewer and more >= LEAST_REPEATS):
            return True
        # A lone pair counts unless it may be two titles, as York and New York are, or two codes of one length.
        alike = len(short.text) == len(long.text) and short.punctuation == long.punctuation
        return not alike and not re.fullmatch(PHRASE, long.text)

    def is_reworded(self, one: IdColumn, other: IdColumn, elsewhere: Sequence[IdColumn]) -> bool:
        """Whether the tokens that these pairs swap are two spellings, and not the names of two sets."""
        ours, theirs = self.swapped
        foreign = other.share(ours) < one.share(ours) / 10 or one.share(theirs) < other.share(theirs) / 10
        numbers_only = all(map(_is_number, ours + theirs))
        if numbers_only and (not foreign or len(ours) > 1):  # as the frames of one video differ
            return False
        kept, holders = _without(self.ours.tokens, ours), (one.holding(ours), other.holding(theirs))
        if not any(map(_is_number, kept)):
            return foreign and max(one.share(ours), other.share(theirs)) > 0.5 and not self._swaps_splits()
        numbers = _numbers(holders[0]), _numbers(holders[1])
        if _beyond_chance(*numbers):
            return True
        # From here on, two counters would pair up as well as these do. Only the names can tell.
        if not foreign or self._swaps_splits():
            return False
        is_most = min(one.share(ours), other.share(theirs))
        if self._swaps_after_the_numbers():
            return is_most > 0.1 or not numbers_only
        if not numbers_only and self._swaps_like_words():
            return True
        if other.share(ours) > 0.01 * one.share(ours) or any(column.share(ours) for column in elsewhere):
            return False
        counts_up = [number.min() <= 1 + 0.05 * number.max() for number in numbers]
        if len(mixed := one.holding(theirs)) < LEAST_REPEATS:
            return is_most > 0.5 and not all(counts_up) and not re.match(r"\w+:\w", self.ours.text)
        # One column has both names. Two spellings share its items out between them, or name the same ones twice.
        both = among(_rest(holders[0], ours), _rest(mixed, theirs)).sum()
        density = len(numbers[0]) / (1 + np.ptp(numbers[0]))
        shared_out = not both and (len(mixed) * density >= 4 or density < 0.01)
        return shared_out or both > len(holders[0]) / 4 or (both > 0.9 * len(mixed) and not counts_up[0])

    def swaps_a_usual_word(self, other: IdColumn) -> bool:
        """Whether theirs has a word of most of its column's ids, where ours has one that the column lacks."""
        ours, theirs = self.swapped
        numbered = any(map(_is_number, self.ours.tokens)) and not any(map(_is_number, ours))
        return numbered and other.holders(theirs) > max(MOST_SHARING, len(other.rows) / 2) and not other.holders(ours)

    def _swaps_extensions(self) -> bool:
        return all(token.isalpha() for tokens in self.swapped for token in tokens) and "=" not in self.ours.text

    def _swaps_splits(self) -> bool:
        return all(SPLIT_WORDS & set(tokens) for tokens in self.swapped)

    def _swaps_after_the_numbers(self) -> bool:
        start = list(takewhile(lambda token: token not in self.swapped[0], self.ours.tokens))
        rest = _without(self.ours.tokens, start + self.swapped[0])
        return any(map(_is_number, start)) and not any(map(_is_number, rest))

    def _swaps_like_words(self) -> bool:
        """As `img` and `image` are; or folders above the one that holds the file."""
        short, long = sorted((re.sub("[^a-z]", "", "".join(tokens)) for tokens in self.swapped), key=len)
        moved = self.ours.file != self.ours.name and self.ours.name[-2:] == self.theirs.name[-2:]
        return moved or (len(short) > 1 and _within(short, long))


def _is_rare(tokens: list[str], most: int, *columns: IdColumn) -> bool:
    """Whether one of the columns has these tokens, and in few ids."""
    return any(0 < column.holders(tokens) <= most for column in columns)


def _rest(rows: pl.DataFrame, tokens: list[str]) -> pl.Series:
    """A hash of each id without these tokens."""
    return pl.Series(rows["total"].to_numpy() - pl.Series(tokens).hash().to_numpy().sum())


def _numbers(rows: pl.DataFrame) -> NDArray[np.int64]:
    """The distinct values of the number that varies most among these ids."""
    found = loosened(rows["key"]).str.extract_all("[0-9]+")
    places = range(-min(found.list.len().min() or 1, 8), 0)  # type: ignore[arg-type,operator,type-var]
    values = (found.list.get(place, null_on_oob=True).str.tail(18).cast(pl.Int64).drop_nulls() for place in places)
    return max((value.unique().to_numpy() for value in values), key=len)


def _beyond_chance(ours: NDArray[np.int64], theirs: NDArray[np.int64]) -> bool:
    """Whether more numbers meet than do once they are shifted a little, which unrelated numberings would not show."""
    from scipy.special import bdtrc

    step = max(1, int(np.gcd.reduce(np.concatenate([ours - ours[0], theirs - theirs[0]]))))
    met, *shifted = (int(np.isin(ours + shift * step, theirs).sum()) for shift in (0, *SHIFTS))
    return met > 1.5 * np.mean(shifted) and bdtrc(met - 1, met + sum(shifted), 1 / (1 + len(SHIFTS))) < BY_CHANCE


def _is_number(token: str) -> bool:
    return not token or token.isdigit()


def _within(short: Sequence[str], long: Sequence[str]) -> bool:
    rest = iter(long)
    return all(part in rest for part in short)


def _without(tokens: list[str], others: list[str]) -> list[str]:
    left = list(tokens)
    for token in others:
        if token in left:
            left.remove(token)
    return left
