"""Where a profile differs from the protocol's confirmatory study."""

from collections.abc import Sequence

from controlarm.fits.choice import PAPER
from controlarm.fits.method import Method
from controlarm.studies.overlap.profile import Profile

SOURCE, MARGIN = "published", 0.02
ALIGNER = {"clusters": 30, "restarts": 30, "batch_size": 10_000, "iterations": 100}
FIT_SEEDS, SELECTION_SEEDS = range(100, 120), range(1000, 1003)
SHARED = "the same ones for every seed"


def departures(profile: Profile, primary: Method, source: str) -> list[str]:
    """A sentence for each. Secondary methods and sensitivity analyses add to the protocol, and change nothing in it."""
    aligner = {f"The aligner's {name}": (primary.settings.get(name), value) for name, value in ALIGNER.items()}
    planned_and_proposed: dict[str, tuple[object, object]] = {
        "The source": (source, SOURCE),
        "The primary method": (primary.name, PAPER),
        **(aligner if primary.name == PAPER else {}),
        "The set of fit seeds": (_seeds(profile.fit_seeds), _seeds(FIT_SEEDS)),
        "The set of mask seeds": (_seeds(profile.selection_seeds), _seeds(SELECTION_SEEDS)),
        "The choice of masks": ("fresh ones for each seed" if profile.fresh_masks else SHARED, SHARED),
        "The cap on queries": (profile.caps.queries or "none", "none"),
        "The number of known pairs": (profile.caps.pairs, 0),
        "The margin": (profile.margin, MARGIN),
    }
    return [
        f"{subject} is {planned}, where the protocol has {proposed}."
        for subject, (planned, proposed) in planned_and_proposed.items()
        if planned != proposed
    ]


def _seeds(seeds: Sequence[int]) -> str:
    ordered = sorted(seeds)
    if len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]} to {ordered[-1]}"
    return ", ".join(map(str, ordered))
