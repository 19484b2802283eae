"""Examples, and their batches under a budget of tokens."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch

from controlarm.arrays.rows import Indices
from controlarm.errors import UserError
from controlarm.provenance.streams import stream
from controlarm.training.tokeniser import PAD

Batch: TypeAlias = dict[str, torch.Tensor]


@dataclass(frozen=True, eq=False)
class Examples:
    """One split of the data.

    `lengths` is [example, side]: the tokens of each text of an example, such as its source and its target.
    `collate` makes the batch of some rows on the CPU, and draws from no generator but the one that it is given.
    Examples with one value in `groups` come side by side, in one batch wherever they fit into one.
    """

    lengths: Indices
    collate: Callable[[Indices, np.random.Generator], Batch]
    sha256: str
    groups: Indices | None = None


@dataclass(frozen=True)
class Opening:
    """An easier task for the first `steps` of a run, which count towards its budget and are not validated."""

    steps: int
    examples: Examples


def token_batches(examples: Examples, budget: int, rng: np.random.Generator) -> list[Indices]:
    """Every row once, among rows of like length, in batches that hold at most `budget` tokens with their padding."""
    lengths = examples.lengths
    if not len(lengths):
        raise UserError("there are no examples to train or validate on; give each split at least one")
    if (longest := lengths.sum(axis=1).max()) > budget:
        raise UserError(f"an example has {longest} tokens and batch_tokens is {budget}; raise it, or shorten the texts")
    group = np.arange(len(lengths)) if examples.groups is None else np.unique(examples.groups, return_inverse=True)[1]
    widths = np.zeros((group.max() + 1, lengths.shape[1]), np.int64)
    np.maximum.at(widths, group, lengths)
    order = np.lexsort((rng.permutation(len(widths))[group], widths.sum(axis=1)[group]))
    lengths, group = lengths[order], group[order]
    batches, start = [], 0
    while start < len(order):
        window = lengths[start : start + budget // max(1, lengths[start].sum())]
        padded = np.maximum.accumulate(window).sum(axis=1) * np.arange(1, len(window) + 1)
        stop = start + int(np.searchsorted(padded, budget, side="right"))
        if stop < len(order) and group[stop] != group[start]:
            stop = start + int(np.argmax(group[start : stop + 1] == group[stop]))
        batches.append(order[start:stop])
        start = stop
    return [batches[index] for index in rng.permutation(len(batches))]


def endless_batches(examples: Examples, budget: int, seed: int) -> Iterator[Indices]:
    for epoch in itertools.count():
        yield from token_batches(examples, budget, stream(seed, "batches", epoch))


def pad(texts: Sequence[Sequence[int] | Indices]) -> torch.Tensor:
    """Token ids as [text, position], with PAD after each text."""
    ids = np.full((len(texts), max(map(len, texts))), PAD, np.int64)
    for row, text in zip(ids, texts, strict=True):
        row[: len(text)] = text
    return torch.from_numpy(ids)
