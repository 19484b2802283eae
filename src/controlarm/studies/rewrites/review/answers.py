"""Filled-in sheets, matched to what was sent out."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.studies.rewrites.corpus.read import NOT_GIVEN
from controlarm.studies.rewrites.review.codes import code_of
from controlarm.studies.rewrites.review.design import FLAGS, SCALES
from controlarm.tables.header import shown
from controlarm.tables.read import read_table

TICKS = dict.fromkeys(["x", "y", "yes", "1", "1.0", "true", "\u2713"], True) | dict.fromkeys(
    ["n", "no", "0", "0.0", "false", "-"], False
)


def read_ratings(files: Sequence[Path], design: pl.DataFrame) -> pl.DataFrame:
    """The rows of the design that have a rating, with it. An empty rating is missing, and an empty flag is "no"."""
    sheets = []
    for path in files:
        sheet = _read_sheet(path, SCALES, tuple(FLAGS))
        if (unknown := sheet.join(design, on="code", how="anti")).height:
            raise UserError(
                f"{path} has {unknown.height:,} codes that are on no sheet of this study, such as "
                f"{shown(unknown['code'])}; restore the codes, or the systems and settings that the sheet was made "
                "with, or take it out of conf/attached.yaml"
            )
        sheet = sheet.with_columns(pl.when(~pl.col(name).str.contains(NOT_GIVEN)).then(name) for name in SCALES)
        for scale in SCALES:
            _refuse(path, sheet, scale, ~pl.col(scale).str.contains(r"^[1-5]([.,]0+)?$"), "a whole number from 1 to 5")
        flags = [flag for flag in FLAGS if flag in sheet.columns]
        for flag in flags:
            _refuse(path, sheet, flag, ~pl.col(flag).str.to_lowercase().is_in(list(TICKS)), "yes or no")
        sheets.append(
            sheet.filter(pl.any_horizontal(pl.col(SCALES).is_not_null()))
            .with_columns(
                pl.col(SCALES).str.head(1).cast(pl.Float64),
                pl.col(flags).str.to_lowercase().replace_strict(TICKS, default=False, return_dtype=pl.Boolean),
                *(pl.lit(None, pl.Boolean).alias(flag) for flag in FLAGS if flag not in flags),
            )
            .select("code", *SCALES, *FLAGS)
        )
    return design.join(_together(sheets), on="code", maintain_order="left")


def count_ratings(files: Sequence[Path]) -> int:
    """The rated rows. Without the design, only the sheets' columns can be checked."""
    return sum(_read_sheet(path, SCALES, tuple(FLAGS)).height for path in files)


def read_labels(files: Sequence[Path], taxonomy: Sequence[str]) -> pl.DataFrame:
    """The labelled rows, with `labels` as a list. A cell parts several by semicolons.

    A row's code vouches for its origin, so labels stay valid when the sample changes, as with another chosen system.
    """
    sheets, known = [], {label.lower(): label for label in taxonomy}
    for path in files:
        sheet = _read_sheet(path, ("labels", "origin", "pair_id"), ()).drop_nulls("labels")
        codes = pl.Series([code_of(*row) for row in sheet.select("origin", "pair_id").rows()], dtype=pl.String)
        _refuse(path, sheet, "origin", pl.col("code") != codes, "code, origin and pair_id as they were exported")
        labels = (
            pl.col("labels").str.to_lowercase().str.extract_all(r"[^;,\s]([^;,\n]*[^;,\s])?").list.unique().list.sort()
        )
        strange = labels.list.eval(~pl.element().is_in(list(known))).list.any()
        _refuse(path, sheet, "labels", strange, f"any of {', '.join(taxonomy)}; or add yours to conf/protocol.yaml")
        sheets.append(sheet.with_columns(labels.list.eval(pl.element().replace(known))))
    return _together(sheets)


def _read_sheet(path: Path, required: Sequence[str], optional: Sequence[str]) -> pl.DataFrame:
    """An `optional` column may be deleted. Beside a strange one it may have been retitled, and its answers lost."""
    sheet = read_table(path, ["code", *required], [*optional, "reference", "text"], "." if optional else None)
    strange = [name for name in sheet.columns if name not in ("code", "reference", "text", *required, *optional)]
    if strange and (absent := [name for name in optional if name not in sheet.columns]):
        raise UserError(
            f"{path} lacks the column {absent[0]} and has {shown(strange)}; give each column its exported title"
        )
    sheet = sheet.select(
        pl.col("code").str.to_uppercase().fill_null(""),
        *required,
        *(name for name in optional if name in sheet.columns),
    )
    return sheet.filter(pl.any_horizontal(pl.exclude("code").is_not_null()))


def _refuse(path: Path, sheet: pl.DataFrame, column: str, wrong: pl.Expr, remedy: str) -> None:
    for code, value in sheet.filter(wrong).select("code", column).iter_rows():
        raise UserError(f"{path}, code {code}: {column} is {shown([value])}; write {remedy}")


def _together(sheets: list[pl.DataFrame]) -> pl.DataFrame:
    answers = pl.concat(sheets).unique()
    if len(twice := answers["code"].filter(answers["code"].is_duplicated())):
        raise UserError(f"the code {shown(twice.unique().sort())} has different answers; keep one copy of each sheet")
    return answers
