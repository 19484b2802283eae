import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from controlarm.errors import UserError
from controlarm.stats.bad_fits import BadFits
from controlarm.stats.items import judge_items
from controlarm.stats.verdicts import Arms, Scale, judge, judge_alone

SCALE = Scale(margin=0.02, chance=0.5, near_chance=0.1)


def arms(loss, seeds=20, masks=6, level=0.05, sd=0.001, seed=0):
    scores = np.random.default_rng(seed).normal(level, sd, (seeds, masks + 1))
    return Arms(scores[:, 0] + loss, scores[:, 1:])


@pytest.mark.parametrize(
    ("scores", "direction", "margin", "words"),
    [
        (arms(0.1), "worse", "exceeded", "cost 0.1 more than removing as much at random, and the loss is larger"),
        (arms(0.02), "worse", "unresolved", "whether the loss reaches the margin of 0.02 is still open"),
        (arms(0.01), "worse", "ruled out for typical fits", "but a loss of 0.02 is ruled out for typical fits"),
        (arms(0), "not detected", "ruled out for typical fits", "20 fits can miss a failure that strikes up to 17%"),
        (arms(0, seeds=100), "not detected", "ruled out", "and a loss of 0.02 is ruled out."),
        (arms(-0.03), "better", "ruled out for typical fits", "better than removing as much at random"),
        (arms(0, level=0.45), "method did not work", "method did not work", "nothing to lose"),
        (arms(0.1, seeds=1, masks=39), "worse", "exceeded", "with the one seed that was tried"),
        (arms(0.1, seeds=1, masks=10), "not detected", "unresolved", "so few masks and seeds"),
        (arms(0, masks=1), "not detected", "unresolved", "so few masks and seeds"),
    ],
)
def test_each_outcome_has_its_verdicts_and_sentence(scores, direction, margin, words):
    verdict = judge_alone(scores, SCALE)
    assert (verdict.direction, verdict.margin) == (direction, margin)
    assert words in verdict.sentence()
    turned = Scale(0.02, -0.5, higher_is_better=True, near_chance=0.1)
    mirrored = judge_alone(Arms(-scores.targeted, -scores.controls), turned)
    assert (mirrored.effect, mirrored.direction, mirrored.margin) == (verdict.effect, direction, margin)


def test_a_direction_whose_interval_includes_zero_claims_no_average_cost():
    unsteady = np.array([0.001] * 13 + [0.2, 0.3])
    verdict = judge_alone(arms(unsteady, seeds=15, sd=0.0001), SCALE)
    assert (verdict.direction, verdict.effect.low < 0) == ("worse", True)
    assert "includes zero" in verdict.sentence()
    assert "cost" not in verdict.sentence()


@given(st.integers(0, 10**6), st.floats(0.02, 0.1), st.integers(2, 6))
def test_a_loss_is_never_material_unless_it_is_told_from_a_random_one(seed, loss, masks):
    for verdict in judge([arms(loss, 10, masks, sd=0.03, seed=seed), arms(0, 10, masks, seed=seed)], SCALE):
        assert verdict.margin != "exceeded" or (verdict.direction == "worse" and verdict.effect.low > 0.02)
        assert not verdict.margin.startswith("ruled out") or verdict.effect.high < 0.02


def test_holm_corrects_both_verdicts_and_counts_an_untested_hypothesis():
    scores = arms(0.1, seeds=1, masks=19)
    alone, (paired, missing) = judge_alone(scores, SCALE), judge([scores, None], SCALE)
    assert (alone.p_placebo_holm, alone.p_margin_holm, alone.margin) == (0.05, 0.05, "exceeded")
    assert (paired.p_placebo_holm, paired.p_margin_holm, paired.margin, missing) == (0.1, 0.1, "unresolved", None)


@pytest.mark.parametrize(("bad", "fits"), [(0, 20), (3, 20), (20, 20), (0, 1), (7, 360)])
def test_the_bounds_of_a_rate_are_scipys_exact_ones(bad, fits):
    found = BadFits(bad, fits)
    assert (found.low, found.high) == pytest.approx(tuple(stats.binomtest(bad, fits).proportion_ci()), abs=1e-9)


def test_a_fit_is_bad_if_far_behind_its_arm_or_at_chance():
    assert SCALE.bad_fits(np.array([0.1, 0.1, 0.11, 0.1, 0.13])) == BadFits(1, 5)
    assert SCALE.bad_fits(np.array([0.5, 0.5, 0.5, 0.01])) == BadFits(3, 4)


@pytest.mark.parametrize(("on_leaked", "on_clean", "direction"), [(0.2, 0.2, "not detected"), (0.2, 0, "worse")])
def test_general_harm_is_not_leakage(on_leaked, on_clean, direction):
    scores, leaked = np.random.default_rng(0).normal(0.8, 0.05, (1, 40, 100)), np.arange(100) < 30
    targeted = scores[:, 0] - np.where(leaked, on_leaked, on_clean)
    verdicts = judge_items(targeted, scores[:, 1:], Scale(higher_is_better=True), leaked)
    assert verdicts["leaked"].direction == "worse"
    assert verdicts["leaked less clean"].direction == direction
    assert verdicts["leaked less clean"].effect.estimate == pytest.approx(on_leaked - on_clean, abs=0.03)
    with pytest.raises(UserError, match=r"\[seed, mask, item\]"):
        judge_items(targeted, scores[:, 1:], Scale(), leaked[1:])


@pytest.mark.parametrize(
    ("loss", "masks", "family", "ending"),
    [
        (0.1, 3, 1, "roughly normally; without that, 3 of them give only p = 0.25."),
        (-0.03, 9, 2, "9 of them give only p = 0.2, adjusted."),
        (0.1, 19, 2, "19 of them give only p = 0.1, adjusted."),
        (0.1, 19, 1, "the margin of 0.02."),
        (0.1, 39, 2, "the margin of 0.02."),
        (0, 3, 1, "of the time)."),
    ],
)
def test_a_direction_that_ranks_do_not_bear_out_states_its_assumption(loss, masks, family, ending):
    verdict, *_ = judge([arms(loss, masks=masks), None][:family], SCALE)
    assert verdict.sentence().endswith(ending)
    assert verdict.effect.assumes == (None if masks == 39 else "roughly normal mask shifts")


def test_fresh_masks_have_no_rank_to_fall_back_on():
    scores = arms(0.1, seeds=40, masks=1)
    assert judge_alone(Arms(scores.targeted, scores.controls, True), SCALE).sentence().endswith("roughly normally.")
