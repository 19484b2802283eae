"""The detectors of near-duplicate images. Each looks at images alone: texts that read alike prove nothing."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from controlarm.leaks.defaults import NEAR_MISS_ALIGNED
from controlarm.settings import Settings

VERSION = 1  # in each mask's name; raise it when a detector or an arm comes to mean something else
PHASH_BITS = 64
BANDS = 3
# The review also shows pairs that just missed, so that being on the page does not give the answer away.
NEAR_MISS_BITS, NEAR_MISS_COSINE = 2, 0.03
MEANINGS = {
    "bytes": "has the same bytes as",
    "pixels": "has the same pixels as",
    "phash": "is close by perceptual hash to",
    "aligned": "shows the same picture, once aligned, as",
    "cosine": "is close by embedding to",
}


@dataclass(frozen=True)
class Band:
    """Scores from `least` up to the band before. Only a near miss is not `matched`."""

    label: str
    least: float
    matched: bool = True


@dataclass(frozen=True)
class Detector:
    """A higher score is a closer pair: the cosine, the agreement, the number of equal bits, or 1 for equal hashes."""

    name: str
    threshold: float | None
    bands: tuple[Band, ...]

    @property
    def least_matched(self) -> float:
        return min(band.least for band in self.bands if band.matched)

    @property
    def least_kept(self) -> float:
        return self.bands[-1].least


class NearDuplicates(Settings):
    """`phash` is the most bits that may differ, and `aligned` and `cosine` the least scores. All are off by default."""

    bytes: bool = False
    pixels: bool = False
    phash: int | None = Field(default=None, ge=0, le=20, strict=True)
    aligned: float | None = Field(default=None, ge=0.5, lt=1)
    cosine: float | None = Field(default=None, ge=0.5, lt=1)
    reviewed_per_band: int = Field(default=30, ge=1, le=500)

    @model_serializer(mode="wrap")
    def _as_older_plans_have_it(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A detector that is off must not change a plan that was locked before it existed."""
        return {name: value for name, value in dump(self).items() if name != "aligned" or value is not None}

    def detectors(self) -> list[Detector]:
        found = [Detector(name, None, (Band("identical", 1),)) for name in ("bytes", "pixels") if getattr(self, name)]
        if self.phash is not None:
            found.append(Detector("phash", self.phash, _phash_bands(self.phash)))
        if self.aligned is not None:
            found.append(Detector("aligned", self.aligned, _bands("agreement", self.aligned, NEAR_MISS_ALIGNED)))
        if self.cosine is not None:
            # A strict threshold suits an encoder whose cosines are all high, where a wide band would hold most pairs.
            near_miss = min(NEAR_MISS_COSINE, 1 - self.cosine)
            found.append(Detector("cosine", self.cosine, _bands("cosine", self.cosine, near_miss)))
        return found


def _phash_bands(most: int) -> tuple[Band, ...]:
    ends = [*sorted({most * part // BANDS for part in range(1, BANDS + 1)}), most + NEAR_MISS_BITS]
    starts = [0, *(end + 1 for end in ends[:-1])]
    return tuple(
        Band(f"{start} to {end} bits differ", PHASH_BITS - end, end <= most)
        for start, end in zip(starts, ends, strict=True)
    )


def _bands(score: str, least: float, near_miss: float) -> tuple[Band, ...]:
    starts = [*(least + (1 - least) * part / BANDS for part in reversed(range(BANDS))), least - near_miss]
    return tuple(
        Band(f"{score} {start:.4f} to {end:.4f}", start, start >= least)
        for start, end in zip(starts, [1, *starts[:-1]], strict=True)
    )
