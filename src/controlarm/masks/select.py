"""Draw the capped rows and the query samples, and audit them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeInt, PositiveInt

from controlarm.errors import UserError
from controlarm.masks.arms import ARMS, mask_name
from controlarm.masks.audit import audit_rows
from controlarm.masks.mask import Mask
from controlarm.masks.selection import RowNumbers, SelectedMask, Selection
from controlarm.provenance.streams import stream
from controlarm.settings import Settings
from controlarm.sources.identity import SPLITS, rows_of, shares_source

LEAST_PILOT_ROWS = 10
QUERY_SEED_OFFSETS = {"clean": 41, "all": 43, "exposed": 47}


class Caps(Settings):
    train: PositiveInt | None
    queries: PositiveInt | None
    subset_seed: NonNegativeInt
    pairs: NonNegativeInt = Field(0, exclude_if=lambda count: not count)  # a plan without them does not name them


def pilot_caps(caps: Caps, masks: Sequence[Mask]) -> Caps:
    """A pilot may not give the effect away, so on small data it takes at most half of the smallest arm's rows."""
    half = max(min(len(mask.train_y_indices) for mask in masks) // 2, LEAST_PILOT_ROWS)
    return caps.model_copy(update={"train": min(caps.train or half, half)})


def mask_paths(folder: Path, selection_seeds: Sequence[int]) -> list[Path]:
    """The five arms' masks for these seeds, then the further masks that other stages put in subfolders."""
    names = [mask_name(arm, seed) for arm in ARMS.values() for seed in (selection_seeds if arm.matches else [None])]
    further = {path.stem: path for path in sorted(folder.glob("*/*.json"))}
    return [further.pop(name, folder / f"{name}.json") for name in names] + list(further.values())


def select(identity: pl.DataFrame, masks: Sequence[Mask], caps: Caps, duplicates: ArrayLike = ()) -> Selection:
    """`duplicates` are pairs of validation rows that the query bootstrap keeps together, as it does a source."""
    identity = identity.with_columns(pl.col("source").cast(pl.Categorical))  # the audits then compare numbers
    train_x, train_y, validation = (rows_of(identity, split) for split in SPLITS)
    if len(validation) < 2:
        raise UserError("the validation set has one row, so there is nothing to rank it against; add more")
    all_x = np.arange(len(train_x))
    rows = {"train_x": _capped(all_x, len(train_x), caps.train, stream(caps.subset_seed, "subset", "train_x"))}
    if caps.pairs:
        rows["pairs"] = _known_pairs(train_x, train_y, validation, caps)
    selected = []
    for mask in masks:
        # Every arm uses the same order of rows, so that arms differ by their masks and not by the luck of the cap.
        order = stream(caps.subset_seed, "subset", "train_y")
        kept = np.asarray(mask.train_y_indices, np.int32)
        rows[mask.name] = _capped(kept, len(train_y), caps.train, order)
        population = audit_rows(identity, mask.arm, all_x, kept)
        capped = audit_rows(identity, mask.arm, rows["train_x"], rows[mask.name]) if caps.train else None
        audits = {"population": population, "selected": capped or population}
        selected.append(SelectedMask(mask.name, mask.arm, mask.selection_seed, mask.sha256, mask.method, audits))

    # Strata come from the original texts: after cleaning, no query would be exposed.
    exposed = shares_source(validation, train_y).to_numpy()
    gallery = np.arange(len(validation), dtype=np.int32)
    strata = {"clean": gallery[~exposed], "all": gallery, "exposed": gallery[exposed]}
    queries = {
        stratum: _capped(strata[stratum], len(gallery), caps.queries, stream(caps.subset_seed + offset, "queries"))
        for stratum, offset in QUERY_SEED_OFFSETS.items()
    }
    group = validation.select(pl.col("row").min().over("source")).to_series().to_numpy().astype(np.int32)
    if np.size(duplicates):
        from controlarm.groups.components import connected_groups

        labels = connected_groups(len(gallery), np.vstack([np.column_stack([gallery, group]), duplicates]))
        group = gallery[np.unique(labels, return_index=True)[1]][labels]
    queries |= {"gallery": gallery, "clean_gallery": strata["clean"], "group": group}
    return Selection(masks[0].row_identity_sha256, selected, rows, queries)


def _known_pairs(train_x: pl.DataFrame, train_y: pl.DataFrame, validation: pl.DataFrame, caps: Caps) -> RowNumbers:
    """`caps.pairs` rows of x and of y that share a source, each pair another, and none a source of the validation set.

    They are drawn before any mask, so a mask only takes pairs away.
    """
    x, y = (rows.filter(rows["known"] & ~shares_source(rows, validation)) for rows in (train_x, train_y))
    x, y = (rows.unique("source", keep="first", maintain_order=True) for rows in (x, y))
    pairs = x.join(y, on="source", maintain_order="left").select("row", "row_right").to_numpy().astype(np.int32)
    if len(pairs) < caps.pairs:
        raise UserError(
            f"caps.pairs asks for {caps.pairs:,} known pairs, and only {len(pairs):,} sources outside the validation "
            "set have a training row on both sides; lower it"
        )
    drawn = stream(caps.subset_seed, "subset", "pairs").permutation(len(pairs))[: caps.pairs]
    return np.asarray(pairs[np.sort(drawn)], np.int32)


def _capped(rows: ArrayLike, of: int, cap: int | None, random: np.random.Generator) -> RowNumbers:
    """Up to `cap` of `rows`, ascending: those that come first in a random order of all `of` rows."""
    candidates = np.asarray(rows, np.int32)
    return np.sort(candidates[np.argsort(random.permutation(of)[candidates])[:cap]])
