"""Run the user's function without the leaked rows, and without as many random ones."""

from collections.abc import Callable, Iterator
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.comparison.result import Comparison
from controlarm.errors import UserError
from controlarm.groups.controls import Rows, draw_controls
from controlarm.progress import progress
from controlarm.provenance.hashes import sha256_array
from controlarm.provenance.streams import stream
from controlarm.stats.arrays import Doubles, finite_floats
from controlarm.stats.items import judge_items
from controlarm.stats.placebo import EXACT_FROM_MASKS
from controlarm.stats.verdicts import Scale


def compare(
    score: Callable[[Rows, int], Any],
    leaked: Any,
    *,
    masks: int = EXACT_FROM_MASKS,
    seeds: int = 1,
    groups: Any = None,
    classes: Any = None,
    test_leaked: Any = None,
    higher_is_better: bool = True,
    margin: float | None = None,
    chance: float | None = None,
    mask_seed: int = 0,
) -> Comparison:
    """Does removing the leaked training rows cost more than removing as many at random?

    `score(rows, seed)` trains on the training rows with these indices, and returns the test score, or one for each test
    item. It is called `seeds * (masks + 2)` times: on all rows, without the leaked ones, and for each random mask. The
    defaults give an exact test, whether or not the model is noisy; more seeds give a noisy one more power.

    `leaked` has a boolean for each training row, and `test_leaked` one for each test item. The result of `audit`
    supplies both, and `groups`. With `groups` or `classes`, a label a training row, the random masks remove whole
    groups, or as many rows of each class. `margin` is the smallest loss that matters, and `chance` the score of a model
    that has learnt nothing. Another `mask_seed` draws other masks.
    """
    scale = Scale(margin, chance, higher_is_better)
    for name, count, least in (("masks", masks, 2), ("seeds", seeds, 1), ("mask_seed", mask_seed, 0)):
        if not isinstance(count, Integral) or count < least:
            raise UserError(f"{name} must be a whole number, {least} or more, not {count!r}")
    asked_for_items = test_leaked is not None
    if hasattr(leaked, "train_leaked"):
        groups = leaked.train_groups if groups is None else groups
        test_leaked = test_leaked if asked_for_items else leaked.test_leaked
        leaked = leaked.train_leaked
    leaked = _booleans(leaked, "leaked", "training row")
    test_leaked = None if test_leaked is None else _booleans(test_leaked, "test_leaked", "test item")
    if leaked.all() or not leaked.any():
        raise UserError(f"{leaked.sum():,} of {len(leaked):,} training rows are leaked, so there is nothing to compare")

    controls = random_masks(leaked, masks, mask_seed, groups, classes)
    first = next(controls)  # bad groups or classes are refused before any training
    arms = chain(
        [("all rows", np.arange(len(leaked))), ("the rows that are not leaked", np.flatnonzero(~leaked))],
        ((f"random mask {number}", rows) for number, rows in enumerate(chain([first], controls), 1)),
    )
    by_arm: list[list[Doubles]] = []
    with progress("Training and scoring", seeds * (masks + 2)) as advance:
        for name, rows in arms:
            by_arm.append([])
            for seed in range(seeds):
                by_arm[-1].append(_scores(score(rows.copy(), seed), f"the score on {name} with seed {seed}"))
                _require_items(len(by_arm[-1][-1]), len(by_arm[0][0]), test_leaked, asked_for_items)
                advance(1)

    return comparison_of(np.array(by_arm).swapaxes(0, 1), leaked, test_leaked, scale)


def random_masks(leaked: NDArray[np.bool_], masks: int, mask_seed: int, groups: Any, classes: Any) -> Iterator[Rows]:
    """The rows that each keeps."""
    # Each removal gets masks of its own. Shared ones, if by luck too alike, would flatter every removal of that size.
    mask_seeds = stream(mask_seed, "compare", sha256_array(leaked)).integers(2**63, size=masks).tolist()
    return draw_controls(leaked, mask_seeds, groups, classes)


def comparison_of(table: Doubles, leaked: NDArray[np.bool_], test_leaked: Any, scale: Scale) -> Comparison:
    """`table` is by [seed, arm, item], and its arms are all rows, the cleaned ones, and each random mask."""
    verdicts = judge_items(table[:, 1], table[:, 2:], scale, test_leaked if table.shape[-1] > 1 else None)
    means = table.mean(axis=-1)
    return Comparison(len(leaked), int(leaked.sum()), means[:, 0], means[:, 1], means[:, 2:], verdicts)


def _booleans(values: Any, name: str, unit: str) -> NDArray[np.bool_]:
    array = np.asarray(values.tolist() if hasattr(values, "tolist") else values)
    if array.ndim != 1 or array.dtype.kind not in "biuf" or not np.isin(array, (0, 1)).all():
        raise UserError(f"{name} must have True or False for each {unit}; from indices, use np.isin(range(n), indices)")
    return array.astype(bool)


def _scores(returned: Any, name: str) -> Doubles:
    if returned is None:
        raise UserError(f"{name} is None; the function must return its score")
    scores = np.atleast_1d(finite_floats(returned, name).squeeze())
    if scores.ndim > 1 or not scores.size:
        raise UserError(f"{name} has shape {scores.shape}; return one number, or one for each test item")
    return scores.copy()  # the function may write its next scores into the same array


def _require_items(items: int, at_first: int, test_leaked: NDArray[np.bool_] | None, asked: bool) -> None:
    if items != at_first:
        raise UserError(f"the function returned {at_first:,} scores and then {items:,}; keep the test items the same")
    if test_leaked is not None and (asked or items > 1) and items != len(test_leaked):
        raise UserError(f"there are {len(test_leaked):,} test items, but the function returned {items:,} scores")
