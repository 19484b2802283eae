"""The openings of the families and semantic reports, on chosen results."""

import pytest

from controlarm.semantics.report import controls_report
from controlarm.studies.families.report import families_report
from tests.report.browser import answer_of, assert_fits_screens_and_paper


def families(**scores):
    """The FOSCTTM of each fit of each crossing, with None for one that crashed."""
    crossings, fits = [], []
    for name, own in scores.items():
        about = {"crossing": name, "role": "development" if name == "old" else "new"}
        fits += [about | {"foscttm": score, "failed": score is None} for score in own]
        counts = {"fits": 2, "aligned": sum((score or 1) < 0.25 for score in own), "failed": own.count(None)}
        numbers = dict.fromkeys(["foscttm", "median", "lowest", "highest", "ceiling", "cka", "mutual_knn"], 0.1)
        crossings.append(about | counts | numbers | {"floor": 0.5, "floor_error": 0.01})
    empty = {name: [] for name in ("controls", "predictions", "families", "ablations", "failures")}
    return families_report(
        dict.fromkeys(["source", "profile"], "mine")
        | {"evidence": "exploratory", "standing": "exploratory", "synthetic": False, "registration": None, "panel": []}
        | {"settings": {"fit_seeds": [0, 1], "aligned_below": 0.25}, "methods": {"paper": {}}}
        | {"sizes": dict.fromkeys(["images", "texts", "queries", "gallery"], 100)}
        | {"checks": {name: {"result": "no known overlap"} for name in ("holdout", "disjoint")}}
        | {"tables": empty | {"crossings": crossings, "fits": fits}}
    )


def semantics(*measures):
    about = {"seeds": 3, "control": "within category", "metric": "FOSCTTM", "against": "oracle", "queries": 50}
    numbers = dict.fromkeys(["score", "baseline", "lowest_seed", "highest_seed", "difference", "low", "high"], 0.1)
    rows = [about | numbers | dict(zip(["fits", "condition", "verdict"], each, strict=True)) for each in measures]
    return controls_report({"source": "mine", "evidence": "exploratory", "controls": rows, "notes": [], "failures": []})


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([0.01, 0.02], [0.01, 0.02], "worked for encoder families that it was not developed on: in all 4 fits"),
        ([0.01, 0.02], [0.5, 0.4], "worked in 2 of 4 fits"),
        ([0.5, 0.4], [0.5, 0.4], "did not work for the new encoder families: none of their 4 fits"),
        ([0.01, None], [0.5, 0.4], "incomplete: 1 of 4 fits with new encoder families did not finish"),
    ],
)
def test_only_new_families_count_in_the_answer(a, b, expected):
    assert expected in answer_of(families(a=a, b=b, old=[0.01, 0.01]))


def test_the_semantic_answer_rests_on_the_strictest_control():
    loose, strict = "same rarest category", "same set of categories"
    page = semantics(("a", loose, "better"), ("a", strict, "no clear difference"), ("b", strict, "better"))
    expected = "The fits of b tell items of one category apart better than guessing does. That is not shown for a."
    assert answer_of(page) == expected
    assert "were not tested within categories" in answer_of(semantics())


@pytest.mark.slow
def test_both_pages_fit_screens_and_paper():
    assert_fits_screens_and_paper(families(a=[0.01, None], b=[0.5, 0.4]), semantics(("a", "same set", "better")))
