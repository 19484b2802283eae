from dataclasses import replace

import numpy as np
import pytest

from controlarm.masks.detected import Detected, with_detected
from controlarm.studies.overlap.analysis import analyse
from controlarm.studies.overlap.detected import unmatched_rows
from controlarm.studies.overlap.outputs import analysis_files, summary
from controlarm.studies.overlap.report import overlap_report
from tests.analysis.runs import finished_run

MATCHED = list(range(81, 101))  # a quarter of the 80 clean queries


def detected_run(validation=MATCHED, **options):
    """C ranks the matched queries 40 places lower than the other arms do, and no others."""
    results = finished_run(
        lambda arm, seed, mask: 10 + seed % 2 + 40 * (arm == "C") * np.isin(np.arange(101), MATCHED), seeds=4, **options
    )
    found = {"detector": "aligned", "threshold": 0.94, "texts_matching_validation": 0, "texts_matching_training": 0}
    found |= dict.fromkeys(("validation_images_matched", "training_images_matching_validation"), len(validation))
    counts = {scope: {"holdout": len(validation), "disjoint": 0} for scope in ("population", "selected")}
    detected = Detected([found], {"train_x": 2}, validation, {mask.name: counts for mask in results.selection.masks})
    return analyse(replace(results, selection=with_detected(results.selection, detected), detected=detected))


def page_of(analysis):
    return overlap_report(analysis, {fit.name: {"fit": 1, "evaluate": 1} for fit in analysis.scheduled})


def test_an_effect_that_rests_on_matched_queries_goes_without_them():
    analysis = detected_run()
    rows = {row["name"]: row for row in unmatched_rows(analysis)}
    effect = rows["delta_validation"]
    assert (effect["queries"], effect["unmatched_queries"]) == (80, 60)
    assert (effect["value"], effect["unmatched_value"]) == pytest.approx((0.1, 0))
    assert (rows["C"]["value"], rows["C"]["unmatched_value"]) == pytest.approx((0.205, 0.105))
    assert "metrics/tables/unmatched_queries.csv" in analysis_files(analysis)
    assert summary(analysis)["validation_images_matched"] == 20
    assert "Primary contrasts without the matched queries" in page_of(analysis)


def test_a_pilot_reports_the_matches_and_no_contrast():
    page = page_of(detected_run(standing="pilot"))
    assert "Detectors matched 20 of the 101 validation images" in page
    assert "detector match" in page
    assert "FOSCTTM without the matched queries" in page
    assert "Primary contrasts without" not in page


@pytest.mark.parametrize(("validation", "words"), [([], "Detectors matched no"), (list(range(101)), "0 of the")])
def test_no_query_or_every_query_may_be_matched(validation, words):
    assert words in page_of(detected_run(validation))
