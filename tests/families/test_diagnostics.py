import numpy as np
import pytest

from controlarm.align import Alignment
from controlarm.masks.selection import Selection
from controlarm.studies.families.diagnostics import diagnose, space_of
from controlarm.studies.families.predictor import Point, predict_held_out


def grid(size, score):
    cells = [(x, y, (1 + x * size + y) / 20) for x in range(size) for y in range(size)]
    return [Point(f"{x}+{y}", str(x), str(y), cka, score(x, y, cka)) for x, y, cka in cells]


def test_a_true_line_is_found_with_both_families_held_out():
    predictions = predict_held_out(grid(3, lambda x, y, cka: 0.5 - cka))
    assert [each.trained_on for each in predictions] == [4] * 9
    assert [each.from_cka for each in predictions] == pytest.approx([each.observed for each in predictions])


def test_no_score_of_a_held_out_family_reaches_its_prediction():
    first = predict_held_out(grid(3, lambda x, y, cka: 0.4 if 0 in (x, y) else 0.1))[0]
    assert (first.observed, first.from_cka, first.from_mean) == pytest.approx((0.4, 0.1, 0.1))


def test_two_families_a_side_are_too_few_to_score_a_predictor():
    assert predict_held_out(grid(2, lambda x, y, cka: cka)) == []


def test_removing_the_one_shared_component_leaves_chance():
    random = np.random.default_rng(0)
    x, y = random.standard_normal((2, 1200, 12), np.float32)
    x[:, 3] = y[:, 3] = 10 * random.standard_normal(1200)
    spaces = [space_of(rows[600:], rows[:600], 1) for rows in (x, y)]
    identity = Alignment(np.eye(12, dtype=np.float32), *(space.mean for space in spaces))
    selection = Selection("", [], {}, {"group": np.arange(600), "clean": np.arange(600)})
    maps = [lambda x, y: (identity.transform(x), identity.normalise_y(y))]
    whole, ablated = (diagnose(*spaces, removed, maps, selection) for removed in (0, 1))
    assert whole.cka > 0.95
    assert max(whole.ceiling, whole.fitted) < 0.35
    assert (ablated.cka, ablated.ceiling, ablated.fitted) == pytest.approx((0, 0.5, 0.5), abs=0.06)
