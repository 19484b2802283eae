"""Masks from the identity table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.groups.sampler import sample_groups
from controlarm.masks.arms import ARMS, COMMON_SEEDS, Arm, mask_name
from controlarm.masks.mask import REMEDY, Mask, read_mask
from controlarm.sources.identity import row_identity_sha256, rows_of, shares_source

SAMPLER = "whole sources, ordered by SHA-256 of <seed>:<source>, kept while they fit; not a uniform sample of rows"
SAMPLE = pl.Schema({"group": pl.Int64(), "kept": pl.Boolean(), "repaired": pl.Boolean()})
LENGTH_BANDS = 10
MATCHED_ON = {"class_matched": "category", "length_matched": "length"}
MATCHED_ARMS = {
    replace(
        control,
        name=f"{control.name}-{kind.removesuffix('_matched')}",
        variant=f"{control.variant.removesuffix('size_matched')}{kind}",
        description=f"{control.description} in each {column} stratum",
        contrast=f"{control.contrast}_{kind}",
    ): kind
    for kind, column in MATCHED_ON.items()
    for control in (ARMS["Rv"], ARMS["Rp"])
}
ARM_OF_VARIANT = {arm.variant: arm for arm in (*ARMS.values(), *MATCHED_ARMS)}


def further_controls(sensitivity: Sequence[str], selection_seeds: Sequence[int]) -> list[str]:
    """The names of the controls that a profile needs beside those that every profile gets."""
    own_seeds = [seed for seed in selection_seeds if seed not in COMMON_SEEDS]
    plain = [mask_name(arm, seed) for arm in ARMS.values() if arm.matches for seed in own_seeds]
    matched = [arm for arm, kind in MATCHED_ARMS.items() if kind in sensitivity]
    return plain + [mask_name(arm, seed) for arm in matched for seed in selection_seeds]


class Population:
    """The training texts of one identity table, and the masks that follow from it."""

    def __init__(self, identity: pl.DataFrame) -> None:
        self.identity = identity
        original = rows_of(identity, "train_y")
        clean = original.filter(~shares_source(original, rows_of(identity, "validation")))
        disjoint = clean.filter(~shares_source(clean, rows_of(identity, "train_x")))
        self.rows = {"O": original, "C": clean, "D": disjoint}

    @cached_property
    def sha256(self) -> str:
        return row_identity_sha256(self.identity)

    def derive(self, name: str) -> Mask:
        """The mask called VARIANT or VARIANT-SEED."""
        variant, _, seed = name.partition("-")
        arm = ARM_OF_VARIANT.get(variant)
        if not arm or not (seed.isdecimal() if arm.matches else not seed):
            raise UserError(
                f"{name} is not a mask; the variants are {', '.join(ARM_OF_VARIANT)}, and controls end in -SEED"
            )
        if not arm.matches:
            return Mask(arm, None, self.sha256, self.rows[arm.name]["row"].to_list())
        return self.control(arm, self.rows[arm.matches]["row"].to_list(), int(seed))

    def control(self, arm: Arm, targeted: list[int], seed: int) -> Mask:
        """Random whole sources of the arm's parent with as many rows as `targeted`, in each stratum if it has any."""
        parent = self.rows[str(arm.parent)].with_columns(
            group=pl.col("row").first().over("source"),
            budget=pl.col("row").is_in(pl.Series(targeted, dtype=pl.Int64).implode()),
        )
        groups = parent.group_by("group", maintain_order=True).agg(
            name=pl.col("source").first(),
            size=pl.len(),
            budget=pl.col("budget").sum(),
            category=pl.col("category").first(),
            length=pl.col("length").mean(),
        )
        strata = groups.with_columns(stratum=_stratum(groups, MATCHED_ARMS.get(arm))).partition_by("stratum")
        parts = (sample_groups(part["group", "name", "size"], int(part["budget"].sum()), seed) for part in strata)
        sample = pl.concat([pl.DataFrame(schema=SAMPLE), *(part.select(SAMPLE.names()) for part in parts)])

        def rows_of_groups(**which: bool) -> list[int]:
            return parent["row"].filter(parent["group"].is_in(sample.filter(**which)["group"].implode())).to_list()

        # Rows, not sources: a mask is shared, and users' ids are not.
        repair = {
            "added_rows": rows_of_groups(repaired=True, kept=True),
            "removed_rows": rows_of_groups(repaired=True, kept=False),
        }
        method = {"sampler": SAMPLER, "repair": repair if any(repair.values()) else None}
        return Mask(arm, seed, self.sha256, rows_of_groups(kept=True), method)

    def load(self, path: Path) -> Mask:
        """Read a mask, and derive it again where the table alone decides it: an edited mask can be rehashed."""
        mask = read_mask(path, self.sha256)
        if mask.variant in ARM_OF_VARIANT and mask != self.derive(mask.name):
            raise UserError(f"{path} was edited: it is not the mask that follows from this site's rows; {REMEDY}")
        return mask


def _stratum(groups: pl.DataFrame, kind: str | None) -> pl.Expr:
    if kind is None:
        return pl.lit(0)
    column = MATCHED_ON[kind]
    if groups[column].has_nulls():
        raise UserError(f"{kind} controls need a {column} for every training text; add that column, or drop {kind}")
    if column == "length":
        return (pl.col(column).rank("min").cast(pl.Int64) - 1) * LENGTH_BANDS // pl.len()
    return pl.col(column)
