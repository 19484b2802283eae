"""Whether two ids that share their rarest words and numbers are one id, spelt in two ways."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.tables.id_column import HASH_START, IDS_AT_ONCE, IdColumn, among, loosened, tokens_of

ENDING = r"(\.[a-z][a-z0-9]*)+([?#].*)?$|[?#].*"  # extensions, a query and a fragment
FOLDERS = r"^.*[/\\]"
PHRASE = r"[^\W\d_]+([ _,'-]+([^\W\d_]+|\(.*\)))*|.* [0-9]+( .*)?|[0-9]+ .*"
SET_WORD = "train(ing)?|tr|val(id|idation)?|dev|test(ing)?|te|eval|holdout|query|gallery|extra|other|unlabell?ed"
MOST_SHARING = 8  # tokens that more ids share point to none of them
LEAST_REPEATS = 3
SHIFTS = (-3, -2, -1, 1, 2, 3)
BY_CHANCE = 1e-3


@dataclass(frozen=True)
class Spelt:
    text: str
    tokens: list[str]
    name: list[str]  # the tokens before the ending
    file: list[str]  # and after the folders

    @property
    def letters(self) -> str:
        return re.sub(r"[\W_]", "", self.text).lstrip("0")

    @property
    def shape(self) -> list[str]:
        """Its words, where it has numbers for them to label."""
        return ["" if _is_number(token) else token for token in self.tokens] * any(map(_is_number, self.tokens))

    @property
    def punctuation(self) -> str:
        return re.sub(r"[^\W_]", "", self.text)


def spelt_out(rows: pl.DataFrame) -> Iterator[Spelt]:
    loose = loosened(rows["text"])
    names = loose.str.replace(ENDING, "")
    return map(Spelt, loose, *(tokens_of(part).to_list() for part in (loose, names, names.str.replace(FOLDERS, ""))))


@dataclass(frozen=True)
class Pair:
    ours: Spelt
    theirs: Spelt
    repeats: int  # how many pairs differ in the same way

    @cached_property
    def swapped(self) -> tuple[list[str], list[str]]:
        """The tokens that only ours has, and those that only theirs has."""
        return _without(self.ours.tokens, self.theirs.tokens), _without(self.theirs.tokens, self.ours.tokens)

    def is_padded_out(self, one: IdColumn, other: IdColumn) -> bool:
        """Whether they differ only in punctuation, padding, order, folder or ending, or one is the other and more."""
        ours, theirs = self.ours, self.theirs
        if ours.letters == theirs.letters and (ours.punctuation != theirs.punctuation or ours.text == theirs.text):
            return True
        if re.fullmatch("[0-9a-f]*", ours.text + theirs.text):  # a hash may be cut short
            start, whole = sorted((ours.text, theirs.text), key=len)
            return len(start) >= HASH_START and whole.startswith(start) and not whole.isdigit()
        reordered = not any(self.swapped) and ours.punctuation.strip(".")
        if reordered and (ours.shape, ours.punctuation) != (theirs.shape, theirs.punctuation):
            return True  # the same parts in another order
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
        if not foreign:
            return False
        is_most, of_sets = min(one.share(ours), other.share(theirs)), self._swaps_splits()
        if self._swaps_after_the_numbers() and not of_sets:
            return is_most > 0.1 or not numbers_only
        if self._swaps_like_words() and not (of_sets or numbers_only):
            return True
        is_own = other.share(ours) <= one.share(ours) / 100 and not any(column.share(ours) for column in elsewhere)
        if not is_own or other.share(theirs) < one.share(theirs) / 4:
            return False
        counts_up = [number.min() <= 1 + 0.05 * number.max() for number in numbers]
        if len(mixed := one.holding(theirs)) < LEAST_REPEATS:
            separate = any(counts_up) if of_sets else all(counts_up) or re.match(r"\w+:\w", self.ours.text)
            return is_most > 0.5 and not separate
        # One column has both names. Two spellings share its items out between them, or name the same ones twice.
        both = among(_rest(holders[0], ours), _rest(mixed, theirs)).sum()
        density = len(numbers[0]) / (1 + np.ptp(numbers[0]))
        if of_sets:
            between = np.count_nonzero((numbers[0].min() < _numbers(mixed)) & (_numbers(mixed) < numbers[0].max()))
            return bool(not both and between * density >= 10)
        if not both:
            return bool(len(mixed) * density >= 4 or density < 0.01)
        if counts_up[0]:
            return bool(both > len(holders[0]) / 4 and density < 1)
        return both > len(holders[0]) / 4 or both > 0.9 * len(mixed)

    def swaps_a_usual_word(self, other: IdColumn) -> bool:
        """Whether theirs has a word of most of its column's ids, where ours has one that the column lacks."""
        ours, theirs = self.swapped
        numbered = any(map(_is_number, self.ours.tokens)) and not any(map(_is_number, ours))
        return numbered and other.holders(theirs) > max(MOST_SHARING, len(other.rows) / 2) and not other.holders(ours)

    def _swaps_extensions(self) -> bool:
        return all(token.isalpha() for tokens in self.swapped for token in tokens) and "=" not in self.ours.text

    def _swaps_splits(self) -> bool:
        return all(any(re.fullmatch(SET_WORD, token) for token in tokens) for tokens in self.swapped)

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

    def found(ids: pl.Series) -> pl.Series:
        return loosened(ids).str.extract_all("[0-9]+")

    def at(numbers: pl.Series, place: int) -> pl.Series:
        return numbers.list.get(place, null_on_oob=True).str.tail(18).cast(pl.Int64).drop_nulls()

    sample = found(rows["key"].gather_every(1 + len(rows) // IDS_AT_ONCE))
    places = range(-max(1, int(sample.list.len().to_numpy().min(initial=8))), 0)
    place = max(places, key=lambda place: at(sample, place).n_unique())
    return pl.concat(at(found(part["key"]), place) for part in rows.iter_slices(IDS_AT_ONCE)).unique().to_numpy()


def _beyond_chance(ours: NDArray[np.int64], theirs: NDArray[np.int64]) -> bool:
    """Whether more numbers meet than do once they are shifted a little, which unrelated numberings would not show."""
    from scipy.special import bdtrc

    step = max(1, int(np.gcd.reduce(np.concatenate([ours - ours[0], theirs - theirs[0]]))))
    met, *shifted = (int(np.isin(ours + shift * step, theirs).sum()) for shift in (0, *SHIFTS))
    chance = bdtrc(met - 1, met + sum(shifted), 1 / (1 + len(SHIFTS)))
    return bool(met > 1.5 * np.mean(shifted) and chance < BY_CHANCE)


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
