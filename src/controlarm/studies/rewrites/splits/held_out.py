"""Which values are held out of training."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.studies.rewrites.corpus.prepare import label_of
from controlarm.studies.rewrites.corpus.source import HeldOut
from controlarm.tables.header import shown

MOST_HELD_OUT = 0.2
PERIOD_SHARE = 0.1
USUAL_PROMPTS, USUAL_VARIANT = ("H1", "H2"), "E"


@dataclass(frozen=True)
class Withheld:
    disciplines: list[str]
    until_year: int | None
    prompts: list[str]
    models: list[str]
    variant: str | None

    @property
    def in_domain(self) -> pl.Expr:
        return _among("discipline", self.disciplines)

    @property
    def in_period(self) -> pl.Expr:
        return (pl.col("year") <= pl.lit(self.until_year, pl.Int64)).fill_null(False)

    @property
    def by_prompt(self) -> pl.Expr:
        return _among("variant", self.prompts) | _among("prompt", self.prompts)

    @property
    def by_model(self) -> pl.Expr:
        return _among("model", self.models)


def withhold(pairs: pl.DataFrame, wanted: HeldOut) -> Withheld:
    """Settle each `auto` from the metadata, and refuse a named value that no pair has."""
    documents = pairs.unique("document")
    prompts = pl.concat([pairs["variant"], pairs["prompt"]]).alias("prompt")
    variant = [wanted.variant] if wanted.variant not in ("auto", None) else wanted.variant
    variants = _chosen(variant, pairs["variant"], [USUAL_VARIANT] * (pairs["variant"].n_unique() > 1))
    if isinstance(wanted.until_year, int) and not (documents["year"] <= wanted.until_year).any():
        raise UserError(f"no valid pair is from {wanted.until_year} or before; raise held_out.until_year")
    return Withheld(
        _chosen(_labelled(wanted.disciplines), documents["discipline"], _minor_values(documents["discipline"])),
        _earliest_years(documents["year"]) if wanted.until_year == "auto" else wanted.until_year,
        _chosen(wanted.prompts, prompts, list(USUAL_PROMPTS)),
        _chosen(_labelled(wanted.models), pairs["model"], _minor_values(pairs["model"])),
        next(iter(variants), None),
    )


def _among(column: str, values: list[str]) -> pl.Expr:
    return pl.col(column).is_in(pl.Series(values, dtype=pl.String).implode()).fill_null(False)


def _labelled(wanted: list[str] | str | None) -> list[str] | str | None:
    return list(map(label_of, wanted)) if isinstance(wanted, list) else wanted


def _chosen(wanted: Any, column: pl.Series, automatic: list[str]) -> list[str]:
    present = column.drop_nulls().unique().sort()
    names = {name.casefold(): name for name in (automatic if wanted == "auto" else wanted or [])}
    if wanted != "auto" and (absent := names.keys() - {value.casefold() for value in present}):
        raise UserError(
            f"held_out names the {column.name} {shown(names[key] for key in sorted(absent))}, which no valid pair has; "
            f"choose from: {shown(present, 12) or 'none'}"
        )
    return [value for value in present if value.casefold() in names]


def _minor_values(column: pl.Series) -> list[str]:
    """The commonest value that covers no more than a fifth of the rows."""
    counts = column.drop_nulls().value_counts().sort("count", column.name, descending=[True, False])
    return counts.filter(pl.col("count") <= MOST_HELD_OUT * len(column))[column.name].head(1).to_list()


def _earliest_years(years: pl.Series) -> int | None:
    """The year by which a tenth of the documents had appeared, or the last one that keeps them within a fifth."""
    last = None
    for year, count in years.drop_nulls().value_counts().sort("year").with_columns(pl.col("count").cum_sum()).rows():
        if count > MOST_HELD_OUT * len(years):
            break
        last = year
        if count >= PERIOD_SHARE * len(years):
            break
    return last
