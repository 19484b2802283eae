"""How much the search does at each stage. One plan serves all data; docs/multistart.md says what it was tuned on."""

from dataclasses import dataclass

from controlarm.align.multistart.views import View

GEOMETRY = View(96, 0.4)


@dataclass(frozen=True)
class Starts:
    """In each of `views`, each of x's `clusterings` is matched with `pairings` of y's by their shapes in `geometry`."""

    views: tuple[View, ...] = (View(64, 1, focus=2), View(64, 0.75, focus=1))
    geometry: View = GEOMETRY
    rows: int = 2500  # behind one clustering
    clusters: int = 30
    clusterings: int = 8
    pairings: int = 6
    tabu_searches: tuple[int, ...] = (50, 25, 25)
    modes: int = 47
    neighbours: int = 8


@dataclass(frozen=True)
class Heat:
    """Maps are refined on so many `centres` a side. The best `survivors` then breed for some `generations`."""

    view: View
    centres: int
    generations: int
    survivors: int = 10
    children: int = 20
    steps: int = 6


@dataclass(frozen=True)
class Pass:
    """One step of refinement on the rows themselves, which are matched within batches of this size."""

    view: View
    batch: int


def _passes(whitening: float, batch: int, *widths: int) -> tuple[Pass, ...]:
    return tuple(Pass(View(width, whitening), batch) for width in widths)


PLAIN = View(24, 0, unit=False)
PLAIN_STARTS = Starts(
    (View(64, 0), View(64, 0.75, focus=1)), View(64, 0), clusterings=6, pairings=5, modes=39, neighbours=5
)


@dataclass(frozen=True)
class Plan:
    """Each of `searches` has starts of its own. All their survivors enter each of `finals`, whose winners are judged.

    Narrow views cannot fit the noise of a few centres, and wide ones tell more maps apart. So maps are bred in narrow
    views, and widened step by step on the rows.
    """

    searches: tuple[tuple[Starts, Heat], ...] = (
        (Starts(), Heat(View(40, 0.6, focus=1), 256, 4)),
        (Starts(), Heat(View(32, 0.4, focus=0.5), 256, 4)),
        (PLAIN_STARTS, Heat(PLAIN, 256, 4)),
    )
    finals: tuple[Heat, ...] = (
        Heat(PLAIN, 512, 6, steps=8),
        Heat(View(32, 0), 512, 4),
        Heat(View(40, 0.6, focus=1), 512, 3),
    )
    judging: tuple[Pass, ...] = (*_passes(0.1, 1250, 32, 32, 40, 40, 48, 48, 56), *_passes(0.2, 2500, 64, 64, 80))
    widening: tuple[Pass, ...] = _passes(0.15, 2500, 96, 96, 128, 128, 192, 256, 256)
    sample: int = 10_000  # rows a side behind the principal axes, the centres, and each pass but the very last
