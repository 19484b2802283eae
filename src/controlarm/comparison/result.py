"""What `compare` returns."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from controlarm.stats.arrays import Doubles
from controlarm.stats.items import ALL, CLEAN, LEAKED, LEAKED_LESS_CLEAN
from controlarm.stats.paired import Effect
from controlarm.stats.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PARTS = {LEAKED: "On leaked test items", CLEAN: "On clean test items", LEAKED_LESS_CLEAN: "Leaked less clean"}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """A positive `estimate` means that removing the leak cost more than removing as much at random.

    The scores are by [seed] on `all_rows` and `cleaned`, and by [seed, mask] for the `controls`. `verdicts` has "all",
    and with a score for each test item also "leaked", "clean" and "leaked less clean".
    """

    rows: int
    removed: int
    all_rows: Doubles
    cleaned: Doubles
    controls: Doubles
    verdicts: dict[str, Verdict]

    @property
    def verdict(self) -> Verdict:
        return self.verdicts[ALL]

    @property
    def estimate(self) -> float:
        return self.verdict.effect.estimate

    @property
    def low(self) -> float:
        return self.verdict.effect.low

    @property
    def high(self) -> float:
        return self.verdict.effect.high

    @property
    def p_placebo(self) -> float:
        return self.verdict.effect.p_placebo

    def __repr__(self) -> str:
        seeds, masks = self.controls.shape
        removal = f"Removing the {self.removed:,} leaked row{'s' * (self.removed > 1)} of {self.rows:,}"
        scores = (
            f"Score: {self.all_rows.mean():#.3g} on all rows, {self.cleaned.mean():#.3g} cleaned, "
            f"{self.controls.mean():#.3g} after random removal ({masks} masks, {seeds} seed{'s' * (seeds > 1)})."
        )
        parts = {"Loss": self.verdict} | {PARTS[name]: self.verdicts[name] for name in PARTS if name in self.verdicts}
        losses = [f"{label}: {_described(verdict.effect)}." for label, verdict in parts.items()]
        return "\n".join([self.verdict.sentence(removal), scores, *losses])

    def plot(self, path: str | Path | None = None) -> "Figure":
        """The cleaned score among those of the random masks. The ending of `path` chooses PNG, SVG or PDF."""
        from controlarm.comparison.figure import comparison_figure

        return comparison_figure(self.verdicts, float(self.all_rows.mean()), path)


def _described(effect: Effect) -> str:
    bounded = math.isfinite(effect.high - effect.low)
    interval = f"95% interval {effect.low:+z.3g} to {effect.high:+z.3g}" if bounded else "too few fits for an interval"
    assuming = f", assuming {effect.assumes}" if effect.assumes else ""
    return f"{effect.estimate:+z.3g} ({interval}), placebo p = {effect.p_placebo:.2g}{assuming}"
