import json

import polars as pl
import pytest

from tests.study import SMALL_WORLD

pytestmark = pytest.mark.slow


def test_a_pilot_with_a_detector_reports_its_matches_and_passes_only_the_arms_without_them(study):
    study.set("conf/source/demo.yaml", world=SMALL_WORLD | {"copied": 0.2})
    study.set("conf/profile/smoke.yaml", near_duplicates={"cosine": 0.99})
    study.repro()
    audits = pl.read_csv(study.root / "metrics/tables/audits.csv").filter(scope="population")
    disjoint = dict(audits.select("arm", "disjoint").rows())
    assert (disjoint["D"], disjoint["D-cosine"]) == ("detector match", "no known overlap")
    matched = json.loads((study.root / "metrics/summary.json").read_text())["validation_images_matched"]
    assert f"Detectors matched {matched} of" in (study.root / "plots/report.html").read_text()
    (left,) = (
        pl.read_csv(study.root / "metrics/tables/unmatched_queries.csv")
        .select("queries", "unmatched_queries")
        .unique()
        .rows()
    )
    assert 0 < left[1] < left[0]
