"""How often an arm's fits go badly, and how often they might without the study having seen it."""

from dataclasses import dataclass

from scipy.special import betaincinv

from controlarm.stats.paired import ALPHA


@dataclass(frozen=True)
class BadFits:
    """`bad` of `fits`. `low` and `high` are Clopper and Pearson's 95% interval, which takes fits as independent."""

    bad: int
    fits: int

    @property
    def rate(self) -> float:
        return self.bad / self.fits

    @property
    def low(self) -> float:
        return float(betaincinv(self.bad, self.fits - self.bad + 1, ALPHA / 2)) if self.bad else 0.0

    @property
    def high(self) -> float:
        return float(betaincinv(self.bad + 1, self.fits - self.bad, 1 - ALPHA / 2)) if self.bad < self.fits else 1.0


def unseen_rate(fits: int) -> float:
    """The highest rate of a failure that can be absent from this many fits: 17% for 20, and 4% for 90."""
    return BadFits(0, fits).high
