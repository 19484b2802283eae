"""For each detector, arms C and D without near-duplicates too, and a control of the same size for each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from controlarm.leaks.detectors import MEANINGS, VERSION
from controlarm.leaks.matches import Matches
from controlarm.masks.arms import ARMS, Arm
from controlarm.masks.derive import Population
from controlarm.masks.mask import Mask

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
