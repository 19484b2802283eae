import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from controlarm.provenance.summary import summary_bytes
from controlarm.retrieval.metrics import recall_at
from controlarm.studies.overlap import outputs
from controlarm.studies.overlap.analysis import analyse
from controlarm.studies.overlap.outputs import analysis_files
from controlarm.studies.overlap.scores import recall_curve
from controlarm.studies.overlap.study import TEST
from tests.analysis.runs import finished_run

EXPOSED = np.arange(101) < 21


def by_arm(**items_above):
    """In a gallery of 101, each item above the partner adds 0.01 to FOSCTTM."""
    return lambda arm, seed, mask: items_above.get(arm, 10)


def contrasts_of(results):
    return {(contrast.name, contrast.stratum): contrast for contrast in analyse(results).contrasts}


def summary_of(results):
    return json.loads(summary_bytes(outputs.summary(analyse(results))))


def test_each_contrasts_sign_by_hand():
    def higher(arm, seed, mask):
        by_mask = {"O": [10], "C": [16], "D": [13], "Rv": [11, 12, 13], "Rp": [18, 20, 25]}[arm]
        return by_mask[mask or 0] + seed + 30 * EXPOSED * (arm not in ("O", "Rv"))

    found = {key: contrast.effect.estimate for key, contrast in contrasts_of(finished_run(higher, seeds=4)).items()}
    assert found == pytest.approx(
        {
            ("delta_validation", "clean"): 0.16 - 0.12,
            ("delta_validation", "exposed"): 0.46 - 0.12,
            ("delta_validation", "all"): 0.04 + 0.30 * 21 / 101,
            ("F_C - F_O", "clean"): 0.16 - 0.10,
            ("F_C - F_O", "exposed"): 0.46 - 0.10,
            ("F_C - F_O", "all"): 0.06 + 0.30 * 21 / 101,
            **{("delta_pairing", stratum): 0.13 - 0.21 for stratum in ("clean", "all", "exposed")},
            **{("F_D - F_C", stratum): 0.13 - 0.16 for stratum in ("clean", "all", "exposed")},
        }
    )


@pytest.mark.parametrize(
    ("shift", "swing", "direction", "margin"),
    [
        (5, 1, "worse", "exceeded"),
        (1, 1, "worse", "ruled out for typical fits"),
        (2, 1, "worse", "unresolved"),
        (-3, 1, "better", "ruled out for typical fits"),
        (0, 1, "not detected", "ruled out for typical fits"),
        (0, 9, "not detected", "unresolved"),
    ],
)
def test_verdicts(shift, swing, direction, margin):
    found = summary_of(finished_run(lambda arm, seed, mask: 10 + (arm == "D") * (shift + swing * (-1) ** seed)))
    assert (found["delta_pairing"]["direction"], found["delta_pairing"]["margin"]) == (direction, margin)
    assert found["foscttm"]["D"] == pytest.approx(0.1 + shift / 100)


def test_holm_covers_the_two_primary_contrasts_even_when_one_has_no_test():
    found = contrasts_of(finished_run(by_arm(D=20), seeds=1, masks=19, exposed=0, matched=True))
    pairing = found["delta_pairing", "clean"]
    assert (pairing.p_placebo, pairing.p_placebo_holm, pairing.p_margin_holm) == (0.05, 0.1, 0.1)
    assert (pairing.direction, pairing.margin) == ("not detected", "unresolved")
    matched = found["delta_pairing_class_matched", "clean"]
    assert (matched.role, matched.p_holm, matched.direction, matched.margin) == ("sensitivity", None, "worse", None)


def test_a_mask_like_the_random_ones_is_no_finding_but_an_old_lock_keeps_its_verdict():
    def higher(arm, seed, mask):
        return 10 + seed % 3 + {"D": 2, "Rp": (mask or 0) % 5 - 2}.get(arm, 0)

    runs = [finished_run(higher, masks=10, registration={"test": test}) for test in (TEST, {"procedure": "the first"})]
    new, old = (summary_of(run) for run in runs)
    assert [run["delta_pairing"]["direction"] for run in (new, old)] == ["not detected", "worse"]
    assert [run["delta_validation"]["margin"] for run in (new, old)] == ["ruled out for typical fits", "excluded"]
    assert all(new["delta_pairing"][key] == old["delta_pairing"][key] for key in ("estimate", "low", "high", "p_holm"))
    assert "which was not registered" in contrasts_of(runs[1])["delta_pairing", "clean"].sentence


def test_controls_at_chance_mean_that_the_method_did_not_work_in_every_file():
    results = finished_run(lambda *fit: 48, seeds=3)
    found = summary_of(results)
    assert (found["at_chance"], analyse(results).bad_fits["Rp"].rate) == (True, 1)
    assert found["delta_pairing"]["direction"] == found["delta_pairing"]["margin"] == "method did not work"
    rows = csv.DictReader(analysis_files(analyse(results))["metrics/tables/contrasts.csv"].decode().splitlines())
    assert {row["direction"] for row in rows} == {"method did not work"}


def test_one_bad_seed_shows_in_the_spread_and_the_rate():
    analysis = analyse(finished_run(lambda arm, seed, mask: 50 if (arm, seed) == ("C", 3) else 1))
    expected = {"sd": 0.49 / 20**0.5, "median": 0.01, "best": 0.01, "worst": 0.5}
    assert analysis.scores["C"].spread("clean") == pytest.approx(expected)
    assert [(found.bad, found.fits) for found in analysis.bad_fits.values()] == [
        (0, 20),
        (1, 20),
        (0, 20),
        (0, 60),
        (0, 60),
    ]


@pytest.mark.parametrize(("on_clean", "estimate", "direction"), [(9, 0, "not detected"), (0, 0.09, "worse")])
def test_general_harm_is_not_direct_leakage(on_clean, estimate, direction):
    results = finished_run(lambda arm, seed, mask: 10 + (arm == "C") * np.where(EXPOSED, 9, on_clean), seeds=5)
    direct = analyse(results).leakage[0]
    assert (direct.name, direct.stratum, direct.direction) == ("delta_validation", "exposed less clean", direction)
    assert direct.effect.estimate == pytest.approx(estimate)


def test_a_fresh_mask_meets_one_seed():
    def higher(arm, seed, mask):
        return 10 + 9 * (arm == "D") + (arm == "Rp") * ((mask or 0) % 2)

    found = summary_of(finished_run(higher, seeds=8, masks=8, fresh=True))
    assert (found["status"], found["fits_ok"], found["delta_pairing"]["direction"]) == ("ok", 40, "worse")
    assert (found["delta_pairing"]["estimate"], found["delta_pairing"]["margin"]) == (0.085, "exceeded")


def test_no_rows_removed_or_no_queries_is_not_applicable():
    found = contrasts_of(finished_run(by_arm(), exposed=0, seeds=3))
    for name in "delta_validation", "F_C - F_O":
        assert (found[name, "clean"].direction, found[name, "clean"].effect) == ("not applicable", None)
        assert found[name, "clean"].reason == "C removes no rows from O"
    assert found["delta_pairing", "exposed"].reason == "there are no exposed queries"
    assert found["delta_pairing", "clean"].status == "complete"


def test_a_failed_fit_leaves_only_what_needs_it_incomplete():
    found = summary_of(finished_run(by_arm(), failed=[("D", 7)]))
    assert (found["status"], found["fits_ok"], found["fits_failed"]) == ("failed", 179, 1)
    assert (found["foscttm"]["D"], found["foscttm"]["Rp"]) == (None, 0.1)
    assert found["delta_pairing"]["direction"] == found["delta_pairing"]["margin"] == "incomplete"
    assert "fully_dedup/seed-7 did not finish (MemoryError" in found["delta_pairing"]["reason"]
    assert "estimate" not in found["delta_pairing"]
    assert found["delta_validation"]["margin"] == "ruled out for typical fits"


def test_a_fit_that_is_missing_from_the_record_counts_as_failed():
    results = finished_run(by_arm(), seeds=3)
    found = summary_of(replace(results, fits=results.fits[:-1]))
    assert (found["status"], found["fits_failed"], found["delta_pairing"]["margin"]) == ("failed", 1, "incomplete")


def test_seeds_may_differ_in_platform_but_the_fits_of_one_seed_may_not():
    results = finished_run(by_arm(), seeds=3)

    def moved(arms):
        fits = [
            replace(fit, platform={"device": "cuda"}) if fit.fit_seed == 1 and fit.arm in arms else fit
            for fit in results.fits
        ]
        return contrasts_of(replace(results, fits=fits))["delta_pairing", "clean"]

    assert moved({"D", "Rp"}).status == "complete"
    assert "seed 1 ran on different platforms" in moved({"Rp"}).reason


@pytest.mark.parametrize("source", ["seeds", "masks", "queries"])
def test_each_uncertainty_answers_to_its_own_source(source):
    def higher(arm, seed, mask):
        return 10 + (arm == "Rp") * {"seeds": seed % 5, "masks": mask or 0, "queries": np.arange(101) % 5}[source]

    contrast = contrasts_of(finished_run(higher))["delta_pairing", "clean"]
    intervals = {"masks": contrast.effect.mask_part, "queries": contrast.query_interval}
    widths = {name: np.ptp(bounds) for name, bounds in (intervals | {"seeds": contrast.seed_interval}).items()}
    assert [name for name, width in widths.items() if width > 1e-9] == [source]


def test_queries_of_one_source_are_resampled_together():
    results = finished_run(lambda arm, seed, mask: 10 + (arm == "D") * (np.arange(101) // 10 % 2) * 10, seeds=2)
    apart = np.ptp(contrasts_of(results)["delta_pairing", "all"].query_interval)
    results.selection.queries["group"] = np.arange(101) // 10
    assert np.ptp(contrasts_of(results)["delta_pairing", "all"].query_interval) > 2.5 * apart


def test_the_rank_distribution_is_recall_at_every_k():
    generator = np.random.default_rng(0)
    results = finished_run(lambda *fit: generator.integers(0, 91, 101), seeds=1, masks=1, standing="pilot")
    ranks = results.fits[0].ranks
    ranks["tied"] = generator.integers(0, 11, 101)
    ranks["higher"][0], ranks["tied"][0] = 0, 100
    expected = [recall_at(ranks["higher"], ranks["tied"], k).mean() for k in range(1, 102)]
    assert recall_curve(analyse(results).scores["O"], results.selection, "all") == pytest.approx(expected)


def test_a_pilot_stores_scores_and_no_effect():
    files = analysis_files(analyse(finished_run(by_arm(C=20), seeds=3, masks=1, cap=30, standing="pilot")))
    assert not any(b"delta" in content for content in files.values())
    rows = list(csv.DictReader(files["metrics/tables/arms.csv"].decode().splitlines()))
    assert {(row["arm"], row["evidence"]) for row in rows} >= {("O (diagnostic-only)", "synthetic"), ("C", "synthetic")}
    assert [(row["stratum"], row["queries"], row["gallery"], float(row["foscttm"])) for row in rows[1::5]] == [
        ("clean", "30", "101", 0.2),
        ("all", "30", "101", 0.2),
        ("exposed", "21", "101", 0.2),
        ("clean_gallery", "30", "80", pytest.approx(10 / 79)),
    ]


def test_an_amended_contrast_is_exploratory_in_every_file_that_names_it():
    analysis = analyse(finished_run(by_arm(), seeds=3, exploratory_contrasts=["delta_pairing"]))
    files = analysis_files(analysis)
    lines = [line for path in files if "tables" in path for line in files[path].decode().splitlines()]
    assert {"exploratory" in line for line in lines if "pairing" in line} == {True}
    assert {"exploratory" in line for line in lines if "delta_validation" in line} == {False}
    assert outputs.summary(analysis)["delta_pairing"]["standing"] == "exploratory"


def test_an_unbounded_interval_is_null_and_unresolved():
    found = summary_of(finished_run(by_arm(D=50), seeds=2, masks=1))["delta_pairing"]
    assert (found["estimate"], found["low"], found["high"], found["margin"]) == (0.4, None, None, "unresolved")
