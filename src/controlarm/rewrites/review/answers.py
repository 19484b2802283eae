"""Filled-in sheets, matched to what was sent out."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.rewrites.corpus.read import NOT_GIVEN
from controlarm.rewrites.review.design import FLAGS, SCALES
from controlarm.tables.header import shown
from controlarm.tables.read import read_table

TICKS = dict.fromkeys(["x", "y", "yes", "1", "1.0", "true", "\u2713"], True) | dict.fromkeys(
    ["n", "no", "0", "0.0", "false", "-"], False
)


def read_ratings(files: Sequence[Path], design: pl.DataFrame) -> pl.DataFrame:
    """The rows of the design that have a rating, with it. An empty rating is missing; an empty flag is "no"."""
    sheets = []
    for path in files:
        sheet = _read_sheet(path, design, SCALES, tuple(FLAGS))
        sheet = sheet.with_columns(pl.when(~pl.col(name).str.contains(NOT_GIVEN)).then(name) for name in SCALES)
        for scale in SCALES:
            _refuse(path, sheet, scale, ~pl.col(scale).str.contains(r"^[1-5]([.,]0+)?$"), "a whole number from 1 to 5")
        for flag in FLAGS:
            _refuse(path, sheet, flag, ~pl.col(flag).str.to_lowercase().is_in(list(TICKS)), "yes or no")
        sheets.append(
            sheet.filter(pl.any_horizontal(pl.col(SCALES).is_not_null())).with_columns(
                pl.col(SCALES).str.head(1).cast(pl.Float64),
                pl.col(list(FLAGS)).str.to_lowercase().replace_strict(TICKS, default=False, return_dtype=pl.Boolean),
            )
        )
    return _matched(design, sheets)


def read_labels(files: Sequence[Path], sample: pl.DataFrame, taxonomy: Sequence[str]) -> pl.DataFrame:
    """The rows of the error sample that were labelled, with `labels`: a list. A cell parts several by semicolons."""
    sheets, known = [], {label.lower(): label for label in taxonomy}
    for path in files:
        sheet = _read_sheet(path, sample, ("labels",), ()).drop_nulls("labels")
        labels = (
            pl.col("labels").str.to_lowercase().str.extract_all(r"[^;,\s]([^;,\n]*[^;,\s])?").list.unique().list.sort()
        )
        strange = labels.list.eval(~pl.element().is_in(list(known))).list.any()
        _refuse(path, sheet, "labels", strange, f"any of {', '.join(taxonomy)}; or add yours to conf/protocol.yaml")
        sheets.append(sheet.with_columns(labels.list.eval(pl.element().replace(known))))
    return _matched(sample, sheets)


def _read_sheet(path: Path, sent: pl.DataFrame, required: Sequence[str], optional: Sequence[str]) -> pl.DataFrame:
    sheet = read_table(path, ["code", *required], optional)
    absent = [pl.lit(None, pl.String).alias(name) for name in optional if name not in sheet.columns]
    sheet = sheet.with_columns(pl.col("code").str.to_uppercase().fill_null(""), *absent).select(
        "code", *required, *optional
    )
    sheet = sheet.filter(pl.any_horizontal(pl.exclude("code").is_not_null()))
    if (unknown := sheet.join(sent, on="code", how="anti")).height:
        raise UserError(
            f"{path} has {unknown.height:,} codes that are on no sheet of this study, such as "
            f"{shown(unknown['code'])}; restore the codes, or the systems and settings that the sheet was made with, "
            "or take it out of conf/attached.yaml"
        )
    return sheet


def _refuse(path: Path, sheet: pl.DataFrame, column: str, wrong: pl.Expr, remedy: str) -> None:
    for code, value in sheet.filter(wrong).select("code", column).iter_rows():
        raise UserError(f"{path}, code {code}: {column} is {shown([value])}; write {remedy}")


def _matched(sent: pl.DataFrame, sheets: list[pl.DataFrame]) -> pl.DataFrame:
    answers = pl.concat(sheets).unique()
    if len(twice := answers["code"].filter(answers["code"].is_duplicated())):
        raise UserError(f"the code {shown(twice.unique().sort())} has different answers; keep one copy of each sheet")
    return sent.join(answers, on="code", maintain_order="left")
