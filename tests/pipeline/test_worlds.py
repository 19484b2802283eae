"""The registered 180-fit schedule on worlds whose answer is known. The aligner's settings are sized to the worlds."""

import polars as pl
import pytest

pytestmark = pytest.mark.slow
TYPICAL = "ruled out for typical fits"


def contrasts_of(study, source):
    study.set("conf/profile/confirmatory.yaml", aligner={"clusters": 10, "restarts": 10, "iterations": 30})
    study.set("params.yaml", source=source, profile="confirmatory")
    study.run("controlarm", "precision", "--assume")
    study.run("controlarm", "lock", "--accept-margin", "0.02", "--reason", "the protocol's margin")
    study.repro()
    summary = study.json("metrics/summary.json")
    assert [summary[key] for key in ("status", "evidence", "fits_ok")] == ["ok", "synthetic", 180]
    table = pl.read_csv(study.root / "metrics/tables/contrasts.csv")
    return summary, {(row["contrast"], row["stratum"]): row for row in table.iter_rows(named=True)}


def test_planted_training_pairs_make_delta_pairing_worse(study):
    summary, _ = contrasts_of(study, "demo-planted-pairs")
    assert summary["delta_pairing"]["direction"] == "worse"
    assert summary["delta_validation"]["margin"] == TYPICAL


def test_planted_validation_items_show_on_the_exposed_queries(study):
    _, contrasts = contrasts_of(study, "demo-planted-validation")
    assert contrasts["delta_validation", "exposed less clean"]["low"] > 0.02


def test_harmless_overlap_rules_out_both_margins(study):
    summary, _ = contrasts_of(study, "demo-harmless")
    assert [summary[name]["margin"] for name in ("delta_validation", "delta_pairing")] == [TYPICAL, TYPICAL]
