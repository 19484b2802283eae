"""Exact counts of the n-grams that two sequences share, for many pairs at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Sequences:
    """Sequence i is `symbols[bounds[i]:bounds[i + 1]]`. A word's symbol is its 64-bit hash."""

    symbols: Integers
    bounds: Integers

    @classmethod
    def of_characters(cls, texts: Sequence[str]) -> "Sequences":
        points = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32)
        return cls(points.astype(np.int64), np.cumsum([0, *map(len, texts)]))

    @classmethod
    def of_words(cls, texts: Sequence[Sequence[str]]) -> "Sequences":
        bounds = np.cumsum([0, *map(len, texts)])
        return cls(np.fromiter(map(hash, chain.from_iterable(texts)), np.int64, bounds[-1]), bounds)

    @classmethod
    def of_lists(cls, texts: pl.Series) -> "Sequences":
        counts = texts.list.len().to_numpy().astype(np.int64)
        symbols = texts.filter(counts > 0).explode().hash().to_numpy().astype(np.int64)
        return cls(symbols, np.concatenate([[0], np.cumsum(counts)]))

    @property
    def lengths(self) -> Integers:
        return np.diff(self.bounds)


def shared_ngrams(texts: Sequences, left: Integers, right: Integers, orders: int) -> Integers:
    """By [pair, n - 1], the size of the multiset intersection of the n-grams of `texts` left[pair] and right[pair]."""
    longest = int(texts.lengths.max(initial=0))
    shared = np.zeros((len(left), orders), np.int64)
    table, names = np.empty((8 * longest + 8, 3), np.int64), np.empty((2, longest), np.int64)
    _count_shared(texts.symbols, texts.bounds, left, right, table, names, shared)
    return shared


def longest_shared_runs(texts: Sequences, left: Integers, right: Integers) -> Integers:
    """For each pair, the length of the longest n-gram that its two sequences share."""
    longest = np.zeros(len(left), np.int64)
    _longest_runs(texts.symbols, texts.bounds, left, right, longest)
    return longest


@kernel
def _count_shared(
    symbols: Integers,
    bounds: Integers,
    left: Integers,
    right: Integers,
    table: Integers,
    names: Integers,
    shared: Integers,
) -> None:
    """An n-gram is keyed by the name of its first n - 1 symbols and by its last, and named by its slot in the table.

    So equal names mean equal n-grams. The left side fills the table with counts, and the right side uses them up.
    A right n-gram that the left lacks is named -1, as are all that extend it.
    """
    for pair in range(len(left)):
        size = 8
        while size < 4 * (bounds[left[pair] + 1] - bounds[left[pair]]):
            size *= 2
        for order in range(shared.shape[1]):
            for slot in range(size):
                table[slot, 0] = -1
            for side in range(2):
                text = right[pair] if side else left[pair]
                start = bounds[text] + order
                for at in range(bounds[text + 1] - start):
                    head, last = names[side, at] if order else 0, symbols[start + at]
                    if head < 0:
                        continue
                    slot = ((last + head * 0x10FFFF) * 0x2545F4914F6CDD1D >> 36) & (size - 1)
                    while table[slot, 0] >= 0 and ((table[slot, 0] ^ head) | (table[slot, 1] ^ last)):
                        slot = (slot + 1) & (size - 1)
                    empty = table[slot, 0] < 0
                    if not side:
                        table[slot, 2] = 1 if empty else table[slot, 2] + 1
                        table[slot, 0], table[slot, 1] = head, last
                    elif empty:
                        slot = -1
                    else:
                        shared[pair, order] += table[slot, 2] > 0
                        table[slot, 2] -= 1
                    names[side, at] = slot


@kernel
def _longest_runs(symbols: Integers, bounds: Integers, left: Integers, right: Integers, longest: Integers) -> None:
    for pair in range(len(left)):
        left_end, right_end = bounds[left[pair] + 1], bounds[right[pair] + 1]
        for first in range(bounds[left[pair]], left_end):
            for second in range(bounds[right[pair]], right_end):
                run, most = 0, min(left_end - first, right_end - second)
                while run < most and symbols[first + run] == symbols[second + run]:
                    run += 1
                if run > longest[pair]:
                    longest[pair] = run
