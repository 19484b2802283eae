"""The `edited` detector: texts a few typos apart. The search is exact: it misses no such pair.

An edit inserts, deletes or replaces a character, or swaps two neighbours. It takes at most two pairs of neighbours
out of a text, if their order is ignored. So comparing a few words of bits, one bit for each pair, rules out nearly all
pairs of texts, and the edit distance is computed for the rest. A pair sets another bit each time that it recurs: in a
small alphabet, every text has every pair.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from controlarm.arrays.kernels import kernel
from controlarm.groups.pairs import Indices, no_pairs, pairs_of

SHORTEST, LONGEST = 12, 400  # characters; `contained` finds the copies of longer texts
CHARACTERS_AN_EDIT, MOST_EDITS = 15, 10
WORDS = 8  # of 64 bits
KINDS = 2048  # of pairs, by their hash
OURS_IN_TILE, THEIRS_IN_TILE, PAIRS_IN_PART = 512, 512, 100_000

Bits = NDArray[np.uint64]
Sizes = NDArray[np.int32]


@dataclass(frozen=True)
class Signed:
    """Texts by length, with their `rows` among those given, their `bits` [WORDS, n] and how many are set.

    `numbers` is a hash of the numbers in each.
    """

    texts: pl.Series
    rows: Indices
    lengths: Sizes
    bits: Bits
    set_bits: Sizes
    numbers: Bits


def sign(texts: pl.Series, slack: int = 0) -> Signed:
    lengths = texts.str.len_chars().to_numpy().astype(np.int32)
    rows = np.flatnonzero((lengths >= SHORTEST - slack) & (lengths <= LONGEST + slack))
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    chosen, bits = texts.gather(rows), np.zeros((WORDS, len(rows)), np.uint64)
    characters = np.frombuffer(chosen.str.join("").item().encode("utf-32-le"), np.uint32)
    _set_bits(characters, lengths[rows], np.empty(KINDS, np.uint16), bits)
    numbers = chosen.str.extract_all(r"(?-u:\b[0-9]+\b)").list.join(" ").hash().to_numpy()
    return Signed(chosen, rows, lengths[rows], bits, np.bitwise_count(bits).sum(axis=0, dtype=np.int32), numbers)


def allowed_edits(ours: Signed, own_share: pl.Series) -> Sizes:
    """By the number of characters that are not a template's."""
    own = ours.lengths * own_share.to_numpy()[ours.rows]
    return np.asarray(np.rint(own / CHARACTERS_AN_EDIT).clip(1, MOST_EDITS), np.int32)


def edited_pairs(ours: Signed, allowed: Sizes, texts: pl.Series) -> pl.DataFrame:
    """The score is the share of our characters that needed no edit. Another number is no typo, and no match."""
    theirs = sign(texts, MOST_EDITS)
    return pl.concat(
        [no_pairs(), *(_verified(ours, allowed, theirs, *part) for part in _possible(ours, allowed, theirs))]
    )


def _possible(ours: Signed, allowed: Sizes, theirs: Signed) -> Iterator[Indices]:
    """The pairs [2, n] that the bits do not rule out, in parts."""
    space, waiting, count = np.empty(OURS_IN_TILE * THEIRS_IN_TILE, np.bool_), [], 0
    for start in range(0, len(theirs.rows), THEIRS_IN_TILE):
        tile = slice(start, start + THEIRS_IN_TILE)
        lengths, bits = theirs.lengths[tile], np.ascontiguousarray(theirs.bits[:, tile])
        near = np.flatnonzero((ours.lengths + allowed >= lengths[0]) & (ours.lengths - allowed <= lengths[-1]))
        for some in np.split(near, range(OURS_IN_TILE, len(near), OURS_IN_TILE)):
            possible = space[: len(some) * len(lengths)].reshape(len(some), len(lengths))
            _mark(some, ours.bits, ours.set_bits, allowed, bits, theirs.set_bits[tile], possible)
            i, j = np.divmod(np.flatnonzero(possible), len(lengths))
            same_numbers = ours.numbers[some[i]] == theirs.numbers[start + j]
            waiting.append(np.stack([some[i], start + j])[:, same_numbers])
            if (count := count + waiting[-1].shape[1]) >= PAIRS_IN_PART:
                yield np.hstack(waiting)
                waiting, count = [], 0
    if count:
        yield np.hstack(waiting)


def _verified(ours: Signed, allowed: Sizes, theirs: Signed, i: Indices, j: Indices) -> pl.DataFrame:
    a, b = ours.texts.gather(i), theirs.texts.gather(j)
    edits = cpdist(a.to_list(), b.to_list(), scorer=OSA.distance, score_cutoff=MOST_EDITS)
    close = np.flatnonzero(edits <= allowed[i])
    i, j = i[close], j[close]
    return pairs_of(ours.rows[i], theirs.rows[j], (1 - edits[close] / ours.lengths[i]).round(3))


@kernel
def _set_bits(characters: NDArray[np.uint32], lengths: Sizes, seen: NDArray[np.uint16], bits: Bits) -> None:
    start = 0
    for text in range(len(lengths)):
        seen[:] = 0
        for at in range(start + 1, start + lengths[text]):
            a, b = np.uint64(characters[at - 1]), np.uint64(characters[at])
            kind = _mixed(min(a, b), max(a, b)) % np.uint64(KINDS)
            seen[kind] += 1
            bit = _mixed(kind, np.uint64(seen[kind])) % np.uint64(64 * WORDS)
            bits[bit >> np.uint64(6), text] |= np.uint64(1) << (bit & np.uint64(63))
        start += lengths[text]


@kernel
def _mixed(a: np.uint64, b: np.uint64) -> np.uint64:
    mixed = (a << np.uint64(21) | b) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)


@kernel
def _mark(
    rows: Indices, ours: Bits, our_set: Sizes, allowed: Sizes, theirs: Bits, their_set: Sizes, out: NDArray[np.bool_]
) -> None:
    """A pair stays possible unless one text has more than twice the allowed edits of bits that the other lacks."""
    for i in range(len(rows)):
        row = rows[i]
        own = (
            ours[0, row],
            ours[1, row],
            ours[2, row],
            ours[3, row],
            ours[4, row],
            ours[5, row],
            ours[6, row],
            ours[7, row],
        )
        our_count, most = our_set[row], 2 * allowed[row]
        for j in range(theirs.shape[1]):
            common = np.int64(0)
            for word in range(WORDS):
                common += _count(own[word] & theirs[word, j])
            out[i, j] = max(our_count, their_set[j]) - common <= most


@kernel
def _count(bits: np.uint64) -> np.int64:
    """The compiler knows this way of counting set bits, and makes it one instruction."""
    bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + (bits >> np.uint64(2) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(bits * np.uint64(0x0101010101010101) >> np.uint64(56))
