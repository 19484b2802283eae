"""Which originals a user's corpus holds, such as a pretrained model's training data."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from controlarm.errors import UserError
from controlarm.groups.shingles import shingles
from controlarm.rewrites.placeholders import restore
from controlarm.stats.arrays import Doubles
from controlarm.studies.rewrites.analysis.gains import beside_b0, labelled
from controlarm.studies.rewrites.analysis.memorisation import LONG_RUN
from controlarm.studies.rewrites.frames import Tables, stacked
from controlarm.studies.rewrites.results import Results
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS, VAL
from controlarm.tables.read import read_table

CHARACTERS_A_BATCH = 4_000_000
CARRIED_CHARACTERS = 1_000  # more than any 12 words, so that no run is lost between batches
ROWS_A_BATCH = 5_000


def coverage(texts: Sequence[str], files: Sequence[Path]) -> Doubles:
    """The share of each text's runs of 12 words that occur in the files."""
    hashes, counts = shingles(texts, LONG_RUN)
    distinct, position = np.unique(hashes, return_inverse=True)
    found = np.zeros(len(distinct), bool)
    for batch in _batches(files):
        runs = np.sort(shingles(batch, LONG_RUN)[0])
        places = np.searchsorted(distinct, runs).clip(max=len(distinct) - 1)
        found[places[distinct[places] == runs]] = True
    return np.bincount(np.repeat(np.arange(len(texts)), counts), found[position], len(texts)) / np.maximum(counts, 1)


def has_text(file: Path) -> bool:
    """An empty corpus would pass for a clean one. A large .txt file is read no further than its first text."""
    return any(text.strip() for batch in _batches([file]) for text in batch)


def contamination_tables(results: Results, corpora: Mapping[str, Sequence[Path]]) -> Tables:
    """Looking for the originals scores no system, so it covers the sealed sets too."""
    split, counts, gains = results.split, [], []
    passages = split.pairs(VAL, *CONFIRMATORY_SETS).unique("passage", keep="first", maintain_order=True)
    for corpus, files in corpora.items():
        texts = [
            restore(text, json.loads(spans), original=True) for text, spans in passages["original", "spans"].rows()
        ]
        covered = dict(zip(passages["passage"], coverage(texts, files), strict=True))
        for name in split.available(VAL, *CONFIRMATORY_SETS):
            shares = np.array([covered[passage] for passage in split.pairs(name)["passage"].unique().sort()])
            counts.append(
                {"corpus": corpus, "set": name, "passages": len(shares), "touched": int((shares > 0).sum())}
                | {"half_covered": int((shares >= 0.5).sum()), "mean_coverage": shares.mean()}
            )
        for name, scored in results.sets.items():
            touched = np.array([covered[passage] > 0 for passage in scored.pairs["passage"]])
            for part, rows in ("touched", touched), ("clean", ~touched):
                if rows.any():
                    values = {system: scored.mean(system, "chrf")[rows] for system in scored.runs}
                    table = beside_b0(results, values, ["chrf"], scored.pairs.filter(rows))
                    gains.append(labelled(table, corpus=corpus, set=name, part=part))
    return {"contamination": pl.DataFrame(counts), "contamination_gains": stacked(gains)}


def _batches(files: Sequence[Path]) -> Iterator[list[str]]:
    """A .txt file is running text of any size; any other is a table with a column `text`."""
    for path in files:
        if path.suffix.lower() != ".txt":
            texts = read_table(path, ["text"])["text"].drop_nulls()
            yield from (texts.slice(start, ROWS_A_BATCH).to_list() for start in range(0, len(texts), ROWS_A_BATCH))
            continue
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = ""
                while more := file.read(CHARACTERS_A_BATCH):
                    yield [text := text[-CARRIED_CHARACTERS:] + more]
        except UnicodeError as error:
            raise UserError(f"{path} is not UTF-8 text; save it again as UTF-8") from error
