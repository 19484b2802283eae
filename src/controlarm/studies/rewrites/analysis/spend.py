"""API spend, summed from the user's ledgers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.studies.rewrites.frames import stacked
from controlarm.tables.header import shown
from controlarm.tables.read import read_table

SYMBOLS = "$€£¥"


def spend_table(ledgers: Mapping[str, Sequence[Path]]) -> pl.DataFrame:
    """By ledger and currency. Currencies are never added together."""
    rows = stacked([_read(path).with_columns(ledger=pl.lit(name)) for name, files in ledgers.items() for path in files])
    if rows.is_empty():
        return rows
    return (
        rows.group_by("ledger", "currency")
        .agg(entries=pl.len(), cost=pl.col("cost").sum().round(8))
        .sort("ledger", "currency")
    )


def _read(path: Path) -> pl.DataFrame:
    table = read_table(path, ["cost"], ["currency", "job"])
    if "job" in table.columns:  # a spreadsheet's own sum would count everything twice
        table = table.filter(~pl.col("job").fill_null("").str.contains(r"(?i)^((grand |sub)?total|sum):?$"))
    written = table["cost"].fill_null("")
    plain = written.str.strip_chars(SYMBOLS + " \u00a0")
    grouped = plain.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+\.\d+$")  # without the point, 1,234 could be either
    costs = plain.str.replace_all(",", "").zip_with(grouped, plain).cast(pl.Float64, strict=False)
    if len(unread := written.filter(~costs.is_finite().fill_null(False))):
        raise UserError(
            f"{path} has {shown(unread)} as a cost; write each like 1234.56, with a point and no separators"
        )
    named = table.get_column("currency", default=pl.Series([None] * table.height, dtype=pl.String)).str.to_uppercase()
    return pl.DataFrame(
        {"cost": costs, "currency": named.fill_null(written.str.extract(f"([{SYMBOLS}])")).fill_null("not given")}
    )
