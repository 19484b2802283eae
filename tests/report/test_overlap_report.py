import base64
import re
from dataclasses import replace

import numpy as np
import pytest

from controlarm.studies.overlap.analysis import analyse
from controlarm.studies.overlap.answer import answer_of as answer_for
from controlarm.studies.overlap.contrast_figures import draw_headline
from controlarm.studies.overlap.report import overlap_report
from tests.analysis.runs import finished_run
from tests.report.browser import answer_of, assert_fits_screens_and_paper, words

TEXT = "<b>Ann's $5 & $6</b>"
AMENDMENT = {"date": "2027-01-03", "reason": TEXT, "changes": [TEXT], "outcomes_seen": [TEXT], "after_unblinding": True}
LOCK = {"locked": "2027-01-02", "plan_sha256": "ab" * 32, "margin_reason": TEXT, "outcomes_seen": [], "amendments": []}
POWER = {"margin": 0.02, "power_after_holm": 0.31, "measured": {"fits": 30}}
POWER["cautious"] = {"bad_fit_rate": 0.12, "power_after_holm": 0.2}
OVERLAP = "Of the 101 training texts, 51 (50%) overlap: 21 describe a validation image, and 30 a training image."


def higher(arm, seed, mask):
    return 10 + (arm == "D") * (5 + (-1) ** seed) + np.arange(101) % 3


def report_of(results):
    return overlap_report(analyse(results), {fit.name: {"fit": 2.0, "evaluate": 0.5} for fit in results.fits})


def opening(results):
    return " ".join(answer_for(analyse(results)).sentences)


@pytest.fixture
def undrawn(monkeypatch):
    """Saving the figures takes most of a page's time."""
    monkeypatch.setattr("controlarm.report.figures._saved", lambda *given, **options: b"")


@pytest.fixture(scope="module")
def amended():
    registration = LOCK | {"amendments": [AMENDMENT], "power": POWER, "departures": [f"The source is {TEXT}."]}
    plan = {"source": TEXT, "registration": registration, "exploratory_contrasts": ["delta_pairing"]}
    results = finished_run(higher, seeds=10, matched=True, failed=[("Rv", 3)], **plan)
    other = finished_run(lambda *fit: 20, seeds=10, matched=True, standing="exploratory")
    return replace(results, others=[replace(other, method="baseline", primary=False)])


@pytest.fixture(scope="module")
def amended_page(amended):
    return report_of(amended)


@pytest.fixture(scope="module")
def pilot_page():
    results = finished_run(higher, seeds=3, masks=1, cap=40, standing="pilot", planted_overlap=0.25)
    controls = [fit for fit in results.fits if fit.arm == "Rv"]
    return report_of(replace(results, fits=controls, checks=[{"name": "Repeated", "passed": True, "detail": "alike"}]))


def test_a_pilot_states_the_overlap_shows_no_effect_and_describes_the_arms_that_it_withheld(pilot_page):
    text = words(pilot_page)
    assert answer_of(pilot_page).endswith(f"all its 3 fits match images with texts better than chance. {OVERLAP}")
    assert text.count("checks the pipeline and estimates no effect") == 1
    assert "only random removals from all the texts were fitted" in text
    assert "planted on purpose : the texts of 25% of" in text
    assert "delta" not in text
    assert "Repeated passed alike" in text
    assert "differs from Rp in provenance" in text
    assert "All texts (O, diagnostic-only) \N{EN DASH} 101 101 21 30 49.5% overlaps overlaps" in text
    assert "7.5 seconds in all" in text


@pytest.mark.parametrize(
    ("score", "changes", "expected"),
    [
        (50, {"standing": "pilot"}, "This pilot is at chance"),
        (5, {"standing": "pilot", "failed": [("C", 0)]}, "This pilot did not finish: 1 of its 10 fits failed."),
        (5, {"standing": "pilot", "exposed": 101}, "This pilot ran, but every validation image overlaps"),
        (50, {}, "The method did not work"),
        (5, {"exposed": 0}, "Removing the 30 training texts (38%) that describe a training image cannot be told"),
    ],
)
def test_the_first_line_says_what_went_wrong(score, changes, expected):
    assert opening(finished_run(lambda *fit: score, seeds=2, masks=1, **changes)).startswith(expected)


def test_a_pilot_with_a_few_lucky_fits_is_not_said_to_work():
    run = finished_run(lambda arm, *fit: 30 if arm == "Rv" else 60, seeds=2, masks=1, standing="pilot")
    assert opening(run).startswith("This pilot is mostly at chance: 2 of its 10 fits")


def test_equal_verdicts_are_said_once():
    answer = opening(finished_run(lambda *fit: 5, seeds=10))
    assert answer.count("could not be told") == 1
    assert answer.endswith("The same holds for the 30 training texts (30%) that describe a training image.")


def test_a_failed_check_is_the_pilots_first_line():
    results = finished_run(higher, seeds=1, masks=1, standing="pilot")
    assert opening(replace(results, checks=[{"passed": False}])).startswith("This pilot failed a check")


def test_an_old_lock_opens_with_its_registered_verdicts_in_words_that_differ():
    answer = opening(finished_run(higher, seeds=10, registration=LOCK | {"test": {"procedure": "The first."}}))
    assert "training image has the registered verdict: worse than random; loss above the margin." in answer
    assert "validation image has the registered verdict: no difference detected; interval below the margin." in answer


def test_an_old_verdict_that_the_placebo_test_does_not_support_says_so_at_the_top():
    def one_more_mask(arm, seed, mask):
        return 20 + (4 if arm == "D" else 2 * mask - 2 if arm == "Rp" else 0)

    old = LOCK | {"test": {"procedure": "The first."}}
    analysis = analyse(finished_run(one_more_mask, seeds=10, masks=3, registration=old))
    analysis.contrasts[1] = replace(analysis.primary[1], direction="worse")
    assert "worse than random; size of the loss still open (but the placebo" in answer_for(analysis).sentences[0]


def test_a_method_that_fails_in_one_control_alone_is_not_said_to_fail_in_both():
    answer = opening(finished_run(lambda arm, *fit: 50 if arm in ("D", "Rp") else 5, seeds=10))
    assert "validation image could not be told from" in answer
    assert "training image could not be judged: the method did not work" in answer


def test_a_design_that_cannot_decide_does_not_claim_to_have_found_nothing(undrawn):
    text = words(report_of(finished_run(higher, seeds=2, masks=1)))
    assert "Direct leakage, a secondary result: there are too few fits to tell" in text
    assert "no difference detected" not in text


def test_the_answer_findings_failures_and_registration(amended_page):
    text = words(amended_page)
    assert answer_of(amended_page) == (
        "Removing the 30 training texts (30%) that describe a training image cost 0.05 more than removing as much at "
        "random, and the loss is larger than the margin of 0.02. This assumes that random removals shift the score "
        "roughly normally; without that, 3 of them give only p = 0.5, adjusted. "
        "Removing the 21 training texts (21%) that describe a "
        "validation image could not be judged, since its fits are incomplete."
    )
    assert "adjusted, assuming roughly normal mask shifts" in text and "The second assumes roughly normal" in text
    assert "Training overlap (D minus Rp, exploratory) worse than random loss above the margin +0.0500" in text
    assert "Incomplete It supports no conclusion, because the fit random_drop_validation_size_matched-0/seed-3" in text
    assert text.count("Random control of C (Rv, diagnostic-only) MemoryError: <out> of memory") == 3
    assert "baseline (secondary, exploratory) All known overlap removed (D) 0.2000" in text
    assert f"2027-01-03 after unblinding {TEXT}" in text
    assert "a true loss of 0.02 had a 20% to 31% chance" in text
    assert "that 12% are bad, which gives 20%" in text
    assert f"Departures from the protocol The source is {TEXT}." in text
    assert not re.search("equivalen|excluded|exceeded", text)


def test_each_term_is_defined_where_it_first_appears(amended_page, pilot_page):
    for page in amended_page, pilot_page:
        body = re.sub(r"<(?!dfn)[^>]*>", "", page.partition('<div class="lead">')[2]).lower()
        for term in "foscttm", "source", "clean queries", "exposed queries", "gallery", "mask":
            assert body.index(term) == body.index(f"<dfn>{term}") + len("<dfn>"), term


def test_one_bad_fit_shows_in_the_spread_and_general_harm_is_not_called_leakage(undrawn):
    def scores(arm, seed, mask):
        return 50 if (arm, seed) == ("D", 0) else 10 + 10 * (arm == "C")

    results = finished_run(scores, seeds=10, masks=10, fresh=True)
    for fit in results.fits:
        fit.details["notes"]["confidence"] = 0.3 if (fit.arm, fit.fit_seed) == ("D", 0) else 0.9
    page = report_of(results)
    assert "paper (primary) All known overlap removed (D) 10 0.9000 0.3000 1 " in words(page)
    assert "All known overlap removed (D) 10 0.1400 0.1265 0.1000 0.1000 to 0.5000" in words(page)
    assert "All known overlap removed (D) 10 1 10.0% 0.3% 44.5%" in words(page)
    assert "Direct leakage, a secondary result: none was detected." in words(page)
    assert "exposed queries by +0.1000" in words(page)


def test_users_text_stays_text_nothing_is_fetched_and_every_saved_table_has_the_label(amended_page):
    assert not re.search("<b>|<out>|&lt;span|&amp;lt;", amended_page)
    assert set(re.findall(r'(?:src|srcset|href)="(data:|#|[^"]*)', amended_page)) == {"data:", "#"}
    tables = re.findall(r'\.(?:csv|tex)" href="data:[^,]*,([^"]*)"', amended_page)
    assert len(tables) == 2 * amended_page.count("<table")
    assert all(b"synthetic, confirmatory, except where marked exploratory" in base64.b64decode(t) for t in tables)
    assert amended_page.count('.pdf" href') == amended_page.count("<img")


def test_the_headline_shows_the_targeted_arm_among_the_single_masks_with_its_verdict():
    analysis = analyse(finished_run(lambda arm, seed, mask: higher(arm, seed, mask) + (mask or 0), seeds=10))
    axes = draw_headline(analysis).axes[0]
    effect, drawn = analysis.primary[1].effect, [np.round(line.get_xdata(), 9).tolist() for line in axes.lines]
    assert [round(effect.low, 9), round(effect.high, 9)] in drawn
    assert drawn.count([-0.01, 0, 0.01]) == 2
    assert "no difference detected" in axes.child_axes[0].get_yticklabels()[0].get_text()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", [{"failed": [(arm, 0) for arm in ("O", "C", "D", "Rv", "Rp")]}, {"exposed": 101}])
def test_a_run_with_no_clean_score_still_has_a_report(case, undrawn):
    results = finished_run(higher, seeds=1, masks=1, **case)
    assert words(report_of(results)).count("It supports no conclusion") == 2
    draw_headline(analyse(results), narrow=True).draw_without_rendering()


@pytest.mark.slow
def test_the_report_fits_screens_and_paper(amended_page, pilot_page):
    assert_fits_screens_and_paper(amended_page, pilot_page)
