import html
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from controlarm.report.figures import png_bytes
from controlarm.studies.overlap.analysis import analyse
from controlarm.studies.overlap.contrast_figures import draw_contrasts, draw_headline
from controlarm.studies.overlap.report import overlap_report
from tests.analysis.runs import finished_run

TEXT = "<b>Ann's $5 & $6</b>"
AMENDMENT = {"date": "2027-01-03", "reason": TEXT, "changes": [TEXT], "outcomes_seen": [TEXT], "after_unblinding": True}
LOCK = {"locked": "2027-01-02", "plan_sha256": "ab" * 32, "margin_reason": TEXT, "outcomes_seen": []}


def higher(arm, seed, mask):
    return 10 + (arm == "D") * (5 + (-1) ** seed) + np.arange(101) % 3


def report_of(results):
    return overlap_report(analyse(results), {fit.name: {"fit": 2.0, "evaluate": 0.5} for fit in results.fits})


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


@pytest.fixture(scope="module")
def amended():
    registration = LOCK | {"amendments": [AMENDMENT]}
    plan = {"source": TEXT, "registration": registration, "exploratory_contrasts": ["delta_pairing"]}
    return finished_run(higher, seeds=10, matched=True, failed=[("Rv", 3)], **plan)


@pytest.fixture(scope="module")
def amended_page(amended):
    return report_of(amended)


def test_a_pilot_says_once_that_it_estimates_no_effect_and_shows_none():
    results = finished_run(higher, seeds=3, masks=1, cap=40, standing="pilot")
    results = replace(results, checks=[{"name": "Repeated fit", "passed": False, "detail": "the maps differ"}])
    page = report_of(results)
    text = words(page)
    assert text.count("checks the pipeline and estimates no effect") == 1
    assert "delta" not in text
    assert "Repeated fit failed the maps differ" in text
    assert "differs from Rp in provenance" in text
    assert "O (diagnostic-only) \N{EN DASH} 101 101 21 30 49.5% overlaps overlaps" in text
    assert "37.5 seconds in all" in text
    assert report_of(results) == page


def test_findings_failures_and_registration(amended_page):
    text = words(amended_page)
    assert "training image exploratory delta_pairing : D minus Rp, clean queries +0.0500" in text
    assert "Direction worse" in text
    assert "Margin exceeded" in text
    assert "Incomplete It supports no conclusion, because the fit random_drop_validation_size_matched-0/seed-3" in text
    for mask in range(3):
        assert f"-{mask}/seed-3 Rv (diagnostic-only) MemoryError: <out> of memory" in text
    assert f"2027-01-03 after unblinding {TEXT}" in text
    assert "equivalen" not in text


def test_users_text_stays_text_and_nothing_is_fetched(amended_page):
    assert not re.search("<b>|<out>|&lt;span|&amp;lt;", amended_page)
    assert set(re.findall(r'(?:src|href)="(data:|#|[^"]*)', amended_page)) == {"data:", "#"}


def test_the_forest_plot_draws_the_interval_and_marks_what_is_exploratory(amended):
    analysis = analyse(amended)
    axes = draw_contrasts(analysis, analysis.primary).axes[0]
    assert axes.get_yticklabels()[2].get_text() == "delta_pairing, clean queries (exploratory)"
    effect = analysis.primary[1].effect
    assert [[effect.low, 2], [effect.high, 2]] in [line.get_xydata().tolist() for line in axes.lines]


def test_an_empty_stratum_shows_as_empty_and_a_chance_control_is_flagged():
    text = words(report_of(finished_run(lambda *fit: 50, seeds=2, masks=1, exposed=0, standing="exploratory")))
    assert "Exposed queries 0 of 0: a source among the original texts This stratum is empty." in text
    assert "because C removes no rows from O" in text
    assert "too few seeds and masks" in text
    assert "control itself scores near chance" in text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", [{"failed": [(arm, 0) for arm in ("O", "C", "D", "Rv", "Rp")]}, {"exposed": 101}])
def test_a_run_with_no_clean_score_still_has_a_report(case):
    results = finished_run(higher, seeds=1, masks=1, **case)
    assert words(report_of(results)).count("It supports no conclusion") == 2
    assert png_bytes(draw_headline(analyse(results))).startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser_every_figure_loads_offline_and_a_phone_needs_no_sideways_scrolling(amended_page):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
        page.set_content(amended_page)
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.evaluate("[...document.links].every(link => document.getElementById(link.hash.slice(1)))")
