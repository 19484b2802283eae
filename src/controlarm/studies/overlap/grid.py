"""Which control masks each fit seed meets."""

from collections.abc import Mapping
from typing import Any


def grid_of(settings: Mapping[str, Any], primary: bool = True) -> dict[int, list[int]]:
    """The selection seeds of each fit seed, from a profile's settings.

    Fresh masks are dealt out in order. A secondary method takes the first seeds, and the first masks of each.
    """
    fit_seeds, masks = settings["fit_seeds"], list(settings["selection_seeds"])
    if settings.get("fresh_masks"):
        each = len(masks) // len(fit_seeds)
        grid = {seed: masks[place * each : (place + 1) * each] for place, seed in enumerate(fit_seeds)}
    else:
        grid = dict.fromkeys(fit_seeds, masks)
    fewer = None if primary else settings.get("secondary")
    return {seed: grid[seed][: fewer["masks"]] for seed in fit_seeds[: fewer["seeds"]]} if fewer else grid
