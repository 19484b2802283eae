import re
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm import compare
from controlarm.errors import UserError
from controlarm.groups.controls import draw_controls
from tests.study import REPOSITORY

RANDOM = np.random.default_rng(0)
TRAIN, TEST = RANDOM.normal(size=(300, 4)), RANDOM.normal(size=(100, 4))
LABELS, TRUTH = (points[:, 0] + 2 * RANDOM.normal(size=len(points)) > 0 for points in (TRAIN, TEST))
TRAIN[:40], LABELS[:40] = TEST[:40], TRUTH[:40]
LEAKED, TEST_LEAKED = np.arange(300) < 40, np.arange(100) < 40
DISTANCES = np.linalg.norm(TEST[:, None] - TRAIN, axis=-1)


def correct(rows, seed):
    return LABELS[rows][DISTANCES[:, rows].argmin(axis=1)] == TRUTH


def accuracy(rows, seed):
    return correct(rows, seed).mean()


def test_a_planted_leak_costs_more_than_random_rows():
    result = compare(accuracy, LEAKED)
    assert result.estimate == pytest.approx(result.controls.mean() - accuracy(np.arange(40, 300), 0))
    assert 0 < result.low < result.estimate < result.high < 1
    assert result.p_placebo == 0.025
    assert str(result).startswith("Removing the 40 leaked rows of 300 cost 0.1")
    errors = compare(lambda rows, seed: 1 - accuracy(rows, seed), LEAKED.tolist(), higher_is_better=False)
    assert (errors.estimate, errors.low, errors.high) == pytest.approx((result.estimate, result.low, result.high))


def test_an_audit_gives_the_effects_on_leaked_and_clean_items(tmp_path):
    audit = SimpleNamespace(train_leaked=LEAKED, test_leaked=TEST_LEAKED, train_groups=None)
    result = compare(correct, audit)
    directions = {name: verdict.direction for name, verdict in result.verdicts.items()}
    assert directions == {"all": "worse", "leaked": "worse", "clean": "not detected", "leaked less clean": "worse"}
    assert list(compare(accuracy, audit).verdicts) == ["all"]
    (axes,) = result.plot(tmp_path / "leak.svg").axes
    assert list(axes.lines[0].get_xdata()) == pytest.approx(result.controls[0])
    assert "Leaked test items" in (tmp_path / "leak.svg").read_text("utf-8")


def test_every_arm_meets_every_seed_and_the_function_cannot_spoil_the_next_call():
    calls, reused = [], np.zeros(2)

    def careless(rows, seed):
        calls.append((tuple(rows), seed))
        reused[:] = rows.sum()
        rows[:] = 0
        return reused

    result = compare(careless, LEAKED, seeds=3, masks=4)
    assert len(set(calls)) == len(calls) == 3 * 6
    assert Counter(len(rows) for rows, _ in set(calls)) == {300: 3, 260: 15}
    assert result.cleaned.tolist() == [sum(range(40, 300))] * 3


def test_a_model_at_chance_did_not_work():
    assert "did not work" in str(compare(lambda rows, seed: 0.505, LEAKED, chance=0.5, margin=0.02))


@given(st.integers(0, 10**6))
def test_controls_remove_whole_groups_and_as_many_rows_of_each_class(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(40, size=150)
    classes, leaked = groups % 3, random.random(40)[groups] < 0.3
    for rows in draw_controls(leaked, [seed, seed + 1], pl.Series(groups).cast(pl.String), classes):
        assert Counter(classes[rows]) == Counter(classes[~leaked])
        assert not set(groups[rows]) & set(np.delete(groups, rows))


@pytest.mark.parametrize("missing", [None, np.float32("nan"), ""])
def test_groups_that_leak_in_part_or_are_missing_still_give_an_exact_count(missing):
    groups = ["a"] * 7 + ["b"] * 7 + [missing] * 4
    removed = [set(range(18)) - set(rows) for rows in draw_controls(np.arange(18) < 3, range(30), groups)]
    assert {len(rows) for rows in removed} == {3}
    assert any(len(rows & {14, 16}) == 1 for rows in removed)


@pytest.mark.parametrize(
    ("score", "leaked", "options", "message"),
    [
        (accuracy, np.arange(40), {}, "True or False for each training row"),
        (accuracy, [True, None], {}, "True or False"),
        (accuracy, np.zeros(300, bool), {}, "0 of 300 training rows are leaked"),
        (None, LEAKED, {"groups": [1, 2]}, "one label for each of the 300 rows"),
        (None, LEAKED, {"masks": 1}, "masks must be a whole number"),
        (None, LEAKED, {"margin": -1}, "must be above 0"),
        (lambda rows, seed: None, LEAKED, {}, "must return its score"),
        (lambda rows, seed: {"f1": 1}, LEAKED, {}, "the score on all rows with seed 0 must be numbers"),
        (lambda rows, seed: 1 if rows[0] == 0 else np.nan, LEAKED, {}, "not leaked with seed 0.* is nan"),
        (lambda rows, seed: np.ones(len(rows)), LEAKED, {}, "300 scores and then 260"),
        (accuracy, LEAKED, {"test_leaked": TEST_LEAKED}, "100 test items, but the function returned 1"),
    ],
)
def test_bad_input_is_named(score, leaked, options, message):
    with pytest.raises(UserError, match=message):
        compare(score, leaked, **options)


def test_the_package_loads_compare_on_first_use_and_without_heavy_libraries():
    program = (
        "import sys, controlarm; assert 'numpy' not in sys.modules; controlarm.compare(lambda *_: 1, [1, 0, 0]);"
        "assert not {'torch', 'dvc', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_the_documented_example_prints_what_the_page_shows(real_data, monkeypatch, capsys):
    code, shown = re.findall(r"(?s)```(?:python|text)\n(.*?)```", (REPOSITORY / "docs/compare.md").read_text("utf-8"))[
        :2
    ]
    assert sum(map(bool, code.splitlines())) <= 15
    monkeypatch.chdir(real_data / "text-leaks")
    exec(code, {})
    printed, number = capsys.readouterr().out, re.compile(r"\d[\d,]*(?:\.\d+)?")
    assert number.sub("", printed) == number.sub("", shown)
    found, expected = ([float(each.replace(",", "")) for each in number.findall(text)] for text in (printed, shown))
    assert found == pytest.approx(expected, rel=0.03)  # other versions of the libraries may differ a little
