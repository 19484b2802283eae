"""Statistics as pure functions over arrays."""

from controlarm.stats.multiplicity import holm
from controlarm.stats.paired import Effect, paired_effect

__all__ = ["Effect", "holm", "paired_effect"]
