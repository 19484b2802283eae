"""From a pool of texts to two corpora of equal size, and the texts that are kept out of them.

The result has one row a text: its `part`, its `source` as the identity table would spell it, and the `text`.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.streams import stream
from controlarm.sources.identity import SPLITS, rows_of
from controlarm.studies.pretraining.design import CORPORA, Split
from controlarm.tables.ids import comparison_keys, unify
from controlarm.tables.stored import read_stored_table, write_stored_table

FORMAT_VERSION = 1
HELD_OUT = "held-out"
PARTS = (*CORPORA, *(f"{corpus}-validation" for corpus in CORPORA), HELD_OUT)
WORDS = pl.col("text").str.count_matches(r"\S+").cast(pl.Int64)


def draw_corpora(
    pool: pl.DataFrame, identity: pl.DataFrame, prefix: str, split: Split, join: str | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The parts, and a record of what was left out. `prefix` turns the pool's ids into the identity table's."""
    known = identity.filter("known")["source"].str.strip_prefix(prefix)
    spelt = unify({"the source": known, "the corpus": pool["source"]}, join)["the corpus"]
    named = pool.with_columns(source=prefix + spelt, key=comparison_keys(spelt, "the corpus", join))
    left_out = {"unknown_source_texts": named["source"].null_count()}
    texts = named = named.drop_nulls("source").unique()
    for name in SPLITS:
        rows = rows_of(identity, name)
        shared = pl.col("source").is_in(rows["source"].implode())
        if not prefix:  # in a user's tables, the pool may well name an item where the item's source was meant
            shared |= pl.col("key").is_in(comparison_keys(rows["item_id"], name, join).drop_nulls().implode())
        left_out[f"{name}_sources"] = named.filter(shared)["source"].n_unique()
        texts = texts.filter(~shared)
    parts = _divide(texts, split)
    sizes = {
        part: parts.filter(part=part).select(sources=pl.col("source").n_unique(), texts=pl.len(), words=WORDS.sum())
        for part in PARTS
    }
    sources = spelt.drop_nulls().unique().sort().to_list()
    record = {
        "pool": {"texts": len(pool), "sources": len(sources), "sources_sha256": sha256_json(sources)},
        "left_out": left_out,
        "parts": {
            part: size.row(0, named=True) | {"sha256": _sha256_rows(parts.filter(part=part))}
            for part, size in sizes.items()
        },
    }
    return parts, record


def _sha256_rows(table: pl.DataFrame) -> str:
    """The `sha256_json` of its rows, without holding them all as Python objects."""
    digest = hashlib.sha256(b"[")
    for number, part in enumerate(table.iter_slices()):
        digest.update(b"," * bool(number) + json.dumps(part.rows(), separators=(",", ":"))[1:-1].encode())
    digest.update(b"]")
    return digest.hexdigest()


def _divide(texts: pl.DataFrame, split: Split) -> pl.DataFrame:
    """Whole sources, in an order that the seed settles and the order of the rows does not."""
    sources = texts["source"].unique().sort().to_frame()
    sources = sources.with_columns(place=stream(split.seed, "corpora").permutation(len(sources)))
    texts = texts.join(sources, on="source").sort("place", "text")
    held_out, rest = (texts.filter((pl.col("place") < split.held_out_sources) == side) for side in (True, False))
    parts, training = {HELD_OUT: held_out}, {}
    for index, corpus in enumerate(CORPORA):
        own = rest.filter((pl.col("corpus") if "corpus" in rest else pl.col("place") % 2) == index)
        validates = pl.col("place").rank("dense") <= split.validation_sources
        parts[f"{corpus}-validation"], training[corpus] = own.filter(validates), own.filter(~validates)
    words = min(own.select(WORDS.sum()).item() for own in training.values())
    for corpus, own in training.items():
        so_far = own.with_columns(words=WORDS.cum_sum())
        parts[corpus] = so_far.filter(pl.col("words").max().over("place") <= min(words, split.most_words or words))
        if parts[corpus].is_empty():
            raise UserError(
                f"corpus {corpus} would be empty: {len(sources):,} sources of the pool are outside the source; "
                "use more texts, or change `split` in the profile"
            )
    return pl.concat(parts[part].select(part=pl.lit(part), source="source", text="text") for part in PARTS)


def write_corpora(parts: pl.DataFrame, record: dict[str, Any], folder: Path) -> None:
    write_stored_table(parts, folder / "texts.parquet", FORMAT_VERSION)
    write_json(folder / "corpora.json", {"format_version": FORMAT_VERSION, **record})


def read_corpora(folder: Path) -> pl.DataFrame:
    return read_stored_table(folder / "texts.parquet", FORMAT_VERSION)
