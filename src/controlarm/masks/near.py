"""For each detector, arms C and D without near-duplicates too, and a control of the same size for each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from controlarm.leaks.detectors import MEANINGS, VERSION
from controlarm.leaks.matches import Matches
from controlarm.leaks.precision import found_table
from controlarm.masks.arms import ARMS, DISJOINT, HOLDOUT, Arm
from controlarm.masks.derive import Population
from controlarm.masks.detected import Detected
from controlarm.masks.mask import Mask
from controlarm.masks.selection import Selection

# The identity arm's control, the images that a text's image must not match, and their name in words.
EXTENDED = (
    (ARMS["Rv"], ["validation"], "a validation image"),
    (ARMS["Rp"], ["validation", "train_x"], "a validation or training image"),
)


def near_masks(population: Population, matches: Matches, selection_seeds: Sequence[int]) -> Iterator[Mask]:
    for detector in matches.settings.detectors():
        name, matched = detector.name, matches.of_texts(detector.name).filter("matched")
        method = {"detector": name, "version": VERSION, "threshold": detector.threshold, "inputs": matches.inputs[name]}
        for identity_control, splits, others in EXTENDED:
            targeted, control = _arms(identity_control, name, others)
            # One matching image takes its whole source along, as in the identity arms.
            rows = matched.filter(pl.col("other_split").is_in(splits))["row"]
            sources = population.rows["O"]["source"].gather(rows).implode()
            kept = population.rows[str(targeted.parent)].filter(~pl.col("source").is_in(sources))["row"].to_list()
            yield Mask(targeted, None, population.sha256, kept, method)
            yield from (population.control(control, kept, seed) for seed in selection_seeds)


def detected_in(matches: Matches, masks: Sequence[Mask], selection: Selection) -> Detected | None:
    """None if every detector is off."""
    if not matches.settings.detectors():
        return None
    leaked, shared = matches.with_validation(), matches.pairs.filter("matched", split="train_y", other_split="train_x")
    x_leaked, y_leaked = (leaked.filter(split=split)["row"].unique().to_numpy() for split in ("train_x", "train_y"))

    def kept(y_rows: ArrayLike, x_rows: ArrayLike | None = None) -> dict[str, int]:
        x = x_leaked if x_rows is None else np.intersect1d(x_leaked, x_rows)
        pairs = shared if x_rows is None else shared.filter(np.isin(shared["other_row"], x_rows))
        return {
            HOLDOUT: len(x) + len(np.intersect1d(y_leaked, y_rows)),
            DISJOINT: len(np.intersect1d(pairs["row"], y_rows)),
        }

    counts = {
        mask.name: {
            "population": kept(mask.train_y_indices),
            "selected": kept(selection.rows[mask.name], selection.rows["train_x"]),
        }
        for mask in masks
    }
    validation = leaked["other_row"].unique().sort().to_list()
    return Detected(found_table(matches).to_dicts(), matches.featureless, validation, counts)


def _arms(identity_control: Arm, detector: str, others: str) -> tuple[Arm, Arm]:
    parent, suffix = ARMS[str(identity_control.matches)], f"{detector}_v{VERSION}"
    targeted = replace(
        parent,
        name=f"{parent.name}-{detector}",
        variant=f"{parent.variant}_{suffix}",
        description=f"{parent.name} without the sources whose image {MEANINGS[detector]} {others}",
        parent=parent.name,
    )
    control = Arm(
        f"{identity_control.name}-{detector}",
        f"{identity_control.variant}_{suffix}",
        f"Random whole sources of {parent.name}, with as many rows as {targeted.name}",
        parent=parent.name,
        matches=targeted.name,
        contrast=f"{identity_control.contrast}_{detector}",
        checks=parent.checks,
    )
    return targeted, control
