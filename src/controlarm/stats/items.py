"""Effects on the leaked and on the clean test items, from a score for each item."""

from typing import Any

import numpy as np

from controlarm.errors import UserError
from controlarm.stats.arrays import finite_floats
from controlarm.stats.verdicts import Arms, Scale, Verdict, judge_alone

ALL, LEAKED, CLEAN, LEAKED_LESS_CLEAN = "all", "leaked", "clean", "leaked less clean"


def judge_items(
    targeted: Any, controls: Any, scale: Scale, item_leaked: Any = None, fresh_masks: bool = False
) -> dict[str, Verdict]:
    """Verdicts from scores by [seed, item] and by [seed, mask, item], where `item_leaked` is a boolean an item.

    ALL is the test. The others explain it, without a margin or a correction, and are left out where they have no items.
    """
    tables = finite_floats(targeted, "targeted"), finite_floats(controls, "controls")
    leaked = np.zeros(tables[0].shape[-1:], bool) if item_leaked is None else np.asarray(item_leaked, bool)
    if [table.shape[axes:] for table, axes in zip(tables, (1, 2), strict=True)] != [leaked.shape] * 2:
        raise UserError(
            f"targeted has shape {tables[0].shape}, controls {tables[1].shape} and item_leaked {leaked.shape}; "
            "give them as [seed, item], [seed, mask, item] and [item]"
        )

    def means(items: Any) -> Arms:
        return Arms(tables[0][..., items].mean(axis=-1), tables[1][..., items].mean(axis=-1), fresh_masks)

    parts = {name: means(items) for name, items in ((LEAKED, leaked), (CLEAN, ~leaked)) if items.any()}
    if len(parts) == 2:
        parts[LEAKED_LESS_CLEAN] = difference(parts[LEAKED], parts[CLEAN])
    plain = Scale(higher_is_better=scale.higher_is_better)
    explaining = {} if item_leaked is None else {name: judge_alone(arms, plain) for name, arms in parts.items()}
    return {ALL: judge_alone(means(slice(None)), scale)} | explaining


def difference(leaked: Arms, clean: Arms) -> Arms:
    """Each fit's score on leaked items less that on clean ones. Harm that strikes all items alike cancels."""
    return Arms(_less(leaked.targeted, clean.targeted), _less(leaked.controls, clean.controls), leaked.fresh_masks)


def _less(first: Any, second: Any) -> Any:
    """Means of equal scores over different numbers of items differ by rounding, which a rank test would detect."""
    return np.where(np.isclose(first, second, rtol=1e-12, atol=0), 0.0, first - second)
