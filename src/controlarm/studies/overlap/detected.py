"""The analysis again, without the queries whose image a detector found on a training side.

Every arm trains on the same images, so no mask can take out a training image that copies a validation image.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from controlarm.masks.arms import DISJOINT, HOLDOUT
from controlarm.masks.selection import STRATA
from controlarm.studies.overlap.analysis import Analysis, analyse

Rows = Iterator[dict[str, Any]]


def without_matched_queries(analysis: Analysis) -> Analysis | None:
    """None if no query was matched. The fits and the gallery stay as they are."""
    results = analysis.results
    if not results.detected or not np.isin(results.selection.ranked, results.detected.validation).any():
        return None
    queries = results.selection.queries
    left = {stratum: np.setdiff1d(queries[stratum], results.detected.validation) for stratum in STRATA}
    return analyse(replace(results, selection=replace(results.selection, queries=queries | left), others=[]))


def unmatched_rows(analysis: Analysis) -> Rows:
    """On the clean queries: each arm's FOSCTTM and each primary contrast, with and without the matched ones."""
    if not (rest := without_matched_queries(analysis)):
        return
    counts = {
        "queries": len(analysis.results.selection.queries["clean"]),
        "unmatched_queries": len(rest.results.selection.queries["clean"]),
    }
    blank = dict.fromkeys(("low", "high", "direction"))
    for name, scores in analysis.scores.items():
        values = {"value": scores.mean("clean"), "unmatched_value": rest.scores[name].mean("clean")}
        yield {"kind": "arm", "name": name, **counts, **values, **blank}
    for whole, part in zip(analysis.primary, rest.primary, strict=True):
        values = {
            "value": whole.effect.estimate if whole.effect else None,
            "unmatched_value": part.effect.estimate if part.effect else None,
        }
        bounds = {"low": part.effect.low, "high": part.effect.high} if part.effect else {}
        yield {
            "kind": "contrast",
            "name": whole.name,
            **counts,
            **values,
            **blank,
            **bounds,
            "direction": part.direction,
        }


def kept_rows(analysis: Analysis) -> Rows:
    """For each arm, the most matched rows that any of its masks keeps."""
    selection, detected = analysis.results.selection, analysis.results.detected
    if not detected:
        return
    for arm in selection.arms:
        kept = [detected.kept[mask.name]["population"] for mask in selection.masks if mask.arm == arm]
        yield {"arm": arm, **{check: max(counts[check] for counts in kept) for check in (HOLDOUT, DISJOINT)}}


def sentence(analysis: Analysis) -> str:
    selection, detected = analysis.results.selection, analysis.results.detected
    if not detected or not detected.validation:
        return "Detectors matched no validation image with a training image or with a text's image."
    unknown = int(np.isin(detected.validation, selection.queries["clean_gallery"]).sum())
    return (
        f"Detectors matched {len(detected.validation):,} of the {len(selection.queries['gallery']):,} validation "
        f"images with a training image or with a text's image; the metadata call {unknown:,} of those clean."
    )
