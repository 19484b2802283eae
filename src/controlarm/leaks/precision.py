"""What each detector found, and how much of it a reviewer confirmed."""

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from controlarm.leaks.decisions import Verdict
from controlarm.leaks.matches import Matches

FOUND = (
    "detector",
    "threshold",
    "texts_matching_validation",
    "texts_matching_training",
    "texts_known_from_metadata",
    "of_those_found",
    "pairs_beyond_metadata",
    "validation_pairs",
    "training_images_matching_validation",
    "validation_images_matched",
)
PRECISION = (
    *("detector", "band", "matched", "pairs", "sampled"),
    *("same", "different", "unsure", "decided_after_fits", "precision", "low", "high"),
)


def found_table(matches: Matches) -> pl.DataFrame:
    rows = []
    for detector in matches.settings.detectors():
        pairs = matches.of_texts(detector.name).filter("matched")
        texts = [pairs.filter(other_split=split)["row"].n_unique() for split in ("validation", "train_x")]
        known = pairs.filter("same_source")
        within = matches.pairs.filter("matched", detector=detector.name, split="validation")
        counts = matches.known_texts, known["row"].n_unique(), len(pairs) - len(known), len(within)
        leaked = matches.with_validation().filter(detector=detector.name)
        images = leaked.filter(split="train_x")["row"].n_unique(), leaked["other_row"].n_unique()
        rows.append((detector.name, detector.threshold, *texts, *counts, *images))
    return pl.DataFrame(rows, FOUND, orient="row", schema_overrides={"threshold": pl.Float64})


def precision_table(
    matches: Matches, sample: Sequence[tuple[str, int, str]], verdicts: Mapping[str, tuple[Verdict, bool]]
) -> pl.DataFrame:
    """From the detector, band and id of each sampled pair.

    Precision is the share of decided pairs that were called the same, so `unsure` counts against the detector.
    `low` and `high` are its 95% Clopper-Pearson interval. Copies of one pair share a decision, so they count once.
    """
    rows = []
    for detector in matches.settings.detectors():
        pairs = matches.beyond_metadata(detector.name)
        for number, band in enumerate(detector.bands):
            ids = {pair for name, of_band, pair in sample if (name, of_band) == (detector.name, number)}
            decided = [verdicts[pair] for pair in ids if pair in verdicts]
            said = Counter(verdict for verdict, _ in decided)
            counts = said["same"], said["different"], said["unsure"], sum(not blind for _, blind in decided)
            sizes = len(pairs.filter(band=number)), len(ids)
            rows.append((detector.name, band.label, band.matched, *sizes, *counts, *_share(counts[0], len(decided))))
    return pl.DataFrame(rows, PRECISION, orient="row")


def _share(count: int, of: int) -> tuple[float | None, ...]:
    if not of:
        return None, None, None
    from scipy.stats import binomtest

    return tuple(round(float(value), 4) for value in (count / of, *binomtest(count, of).proportion_ci()))
