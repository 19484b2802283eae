"""Texts as the encoders read them: sentence by sentence, in lower case, as token ids.

A corpus's folder has its tokeniser.json, and NAME.npy for each set of texts: one row a sentence, in which the first
column numbers the item that it belongs to and the others are its ids, padded.
"""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.provenance.atomic import write_text
from controlarm.provenance.formats import write_npy
from controlarm.studies.pretraining.design import Tokens
from controlarm.training.tokeniser import END, PAD, START, Tokeniser, fit_tokeniser


def sentences_of(items: Sequence[Sequence[str]]) -> pl.DataFrame:
    """`item` and `sentence`. Full stops go, since captions have them or not by chance; every item keeps a row."""
    texts = pl.DataFrame({"sentence": ["\n".join(item) for item in items]}).with_row_index("item")
    sentence = pl.col("sentence")
    ends = sentence.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[.!?]+(\s|$)", "\n")
    rows = texts.with_columns(ends.str.split("\n")).explode("sentence")
    rows = rows.with_columns(sentence.str.strip_chars().str.replace_all(r"\s+", " "))
    blank = sentence == ""
    # With a space before it, a first word gets the token that it has elsewhere.
    return rows.filter(~blank | blank.all().over("item") & pl.col("item").is_first_distinct()).with_columns(
        sentence=" " + sentence
    )


def token_table(tokeniser: Tokeniser, items: Sequence[Sequence[str]], longest: int) -> NDArray[np.int32]:
    """A sentence of more than `longest` tokens, START and END included, goes on in further rows."""
    sentences, room = sentences_of(items), longest - 2
    rows = [
        [item, START, *ids[start : start + room], END]
        for item, ids in zip(sentences["item"], tokeniser.encode(sentences["sentence"].to_list()), strict=True)
        for start in range(0, len(ids), room)
    ]
    lengths = np.array([len(row) for row in rows])
    table = np.full((len(rows), lengths.max()), PAD, np.int32)
    table[np.arange(table.shape[1]) < lengths[:, None]] = list(itertools.chain.from_iterable(rows))
    return table


def write_tokens(sets: Mapping[str, Sequence[Sequence[str]]], settings: Tokens, folder: Path) -> None:
    """The tokeniser is fitted on the set named `training` alone."""
    tokeniser = fit_tokeniser(sentences_of(sets["training"])["sentence"], settings.vocabulary)
    write_text(folder / "tokeniser.json", tokeniser.stored)
    for name, items in sets.items():
        write_npy(folder / f"{name}.npy", token_table(tokeniser, items, settings.longest))
