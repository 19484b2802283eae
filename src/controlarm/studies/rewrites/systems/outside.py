"""A system that ran elsewhere, from tables of its outputs."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.rewrites.placeholders import protect_output, unquoted
from controlarm.tables.header import shown
from controlarm.tables.read import read_table


def read_outputs(files: Sequence[Path], items: pl.DataFrame, most_characters: int) -> pl.DataFrame:
    """`pair_id` and `output` in placeholder form, for the valid pairs. A blank is a missing output."""
    table = pl.concat(read_table(file, ["pair_id", "output"]) for file in files).drop_nulls("output")
    if table.is_empty():
        raise UserError(f"{files[0]} has no outputs; fill its output column")
    table = table.select(pl.col("pair_id", "output").fill_null("").str.normalize("NFC")).unique().sort("pair_id")
    if len(twice := table["pair_id"].filter(table["pair_id"].is_duplicated())):
        raise UserError(f"{files[0]} has several outputs for {shown(twice.unique().sort())}; keep one for each pair")
    if len(long := table["pair_id"].filter(table["output"].str.len_chars() > most_characters)):
        raise UserError(f"{files[0]}: the output for {shown(long)} has over {most_characters:,} characters; cut it")
    known = table.join(items.select("pair_id", "spans", "rewrite"), on="pair_id", maintain_order="left")
    if known.is_empty():
        raise UserError(
            f"no pair_id of {files[0]} is in this source; take the ids from `controlarm rewrites export inputs FOLDER`"
        )
    outputs = [
        protect_output(unquoted(output, rewrite), json.loads(spans))
        for output, rewrite, spans in known.select("output", "rewrite", "spans").rows()
    ]
    return known.select("pair_id", output=pl.Series(outputs))


def outputs_for(name: str, outputs: pl.DataFrame, pairs: pl.DataFrame) -> list[str]:
    """In the order of `pairs`. None may be missing, since a system could then choose the items that it is scored on."""
    found = pairs.select("pair_id", "set").join(outputs, on="pair_id", how="left", maintain_order="left")
    if (missing := found.filter(pl.col("output").is_null())).height:
        sets = ", ".join(missing["set"].unique().sort())
        # The ledger keeps this message, and an id that we made is a hash of its texts.
        given = missing["pair_id"].filter(~missing["pair_id"].str.contains("^pair-[0-9a-f]{16}$"))
        examples = f", such as {shown(given)}" if len(given) else " that inputs.jsonl lists"
        raise UserError(
            f"the system {name} has no output for {missing.height:,} pairs of {sets}{examples}; "
            "add them, with - where it really returned nothing, "
            f"and run `controlarm rewrites add system {name} PATH --replace`"
        )
    return found["output"].to_list()
