"""Texts as the encoders read them: sentence by sentence, in lower case, as token ids.

A corpus's folder has its tokeniser.json, and NAME.npy for each set of texts: one row a sentence, in which the first
column numbers the item that it belongs to and the others are its ids, padded.
"""

import itertools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.provenance.atomic import atomic_path, write_text
from controlarm.studies.pretraining.design import Tokens
from controlarm.training.tokeniser import END, PAD, START, Tokeniser, fit_tokeniser

BYTES_AT_ONCE = 1 << 20


def sentences_of(items: pl.Series) -> pl.DataFrame:
    """`item` and `sentence`. Full stops go, since captions have them or not by chance; every item keeps a row."""
    texts = items.to_frame("sentence").with_row_index("item")
    sentence = pl.col("sentence")
    ends = sentence.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[.!?]+(\s|$)", "\n")
    rows = texts.with_columns(ends.str.split("\n")).explode("sentence")
    rows = rows.with_columns(sentence.str.strip_chars().str.replace_all(r"\s+", " "))
    blank = sentence == ""
    # With a space before it, a first word gets the token that it has elsewhere.
    return rows.filter(~blank | blank.all().over("item") & pl.col("item").is_first_distinct()).with_columns(
        sentence=" " + sentence
    )


def token_table(tokeniser: Tokeniser, items: pl.Series, longest: int) -> NDArray[np.int32]:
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


def write_tokens(sets: Mapping[str, pl.Series], settings: Tokens, folder: Path) -> None:
    """An item's texts are lines of one cell. The tokeniser is fitted on the set named `training` alone."""
    sentences = (sentence for _, part in _parts(sets["training"]) for sentence in sentences_of(part)["sentence"])
    tokeniser = fit_tokeniser(sentences, settings.vocabulary)
    write_text(folder / "tokeniser.json", tokeniser.stored)
    for name, items in sets.items():
        _write_table(tokeniser, items, settings.longest, folder / f"{name}.npy")


def _write_table(tokeniser: Tokeniser, items: pl.Series, longest: int, path: Path) -> None:
    """A part at a time. The parts wait in a scratch file until the widest of them is known."""
    with tempfile.TemporaryFile(dir=path.parent) as waiting, atomic_path(path) as scratch, scratch.open("wb") as file:
        shapes = []
        for first, part in _parts(items):
            table = token_table(tokeniser, part, longest)
            table[:, 0] += first
            waiting.write(table.data)
            shapes.append(table.shape)
        rows, width = sum(shape[0] for shape in shapes), max(shape[1] for shape in shapes)
        np.lib.format.write_array_header_1_0(file, {"descr": "<i4", "fortran_order": False, "shape": (rows, width)})
        waiting.seek(0)
        for shape in shapes:
            table = np.frombuffer(waiting.read(4 * shape[0] * shape[1]), np.int32).reshape(shape)
            file.write(np.pad(table, ((0, 0), (0, width - shape[1])), constant_values=PAD).data)


def _parts(items: pl.Series) -> Iterator[tuple[int, pl.Series]]:
    """Runs of whole items, each with the number of its first."""
    part = items.str.len_bytes().cast(pl.Int64).cum_sum().to_numpy() // BYTES_AT_ONCE
    for start, end in itertools.pairwise([0, *(np.flatnonzero(np.diff(part)) + 1).tolist(), len(items)]):
        yield start, items[start:end]
