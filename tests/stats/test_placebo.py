import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from controlarm.stats import paired_effect
from controlarm.stats.placebo import least_p, placebo_p
from controlarm.stats.precision import Assumption, Design, simulate_scores

DESIGNS = [Design(1, 19), Design(1, 39), Design(3, 39), Design(5, 10), Design(20, 3), Design(36, 1, True)]


@given(st.integers(0, 10**6), st.sampled_from([(1, 19), (1, 39), (1, 60), (3, 39)]), st.booleans())
def test_by_rank_at_most_one_mask_in_twenty_is_flagged_whatever_the_scores(seed, shape, ties):
    scores = np.random.default_rng(seed).lognormal(size=(shape[0], shape[1] + 1)).round(0 if ties else 9)
    each_as_targeted = np.stack([np.roll(scores, -mask, axis=1) for mask in range(shape[1] + 1)])
    assert (placebo_p(each_as_targeted) <= 0.05).mean() <= 0.05


def test_few_masks_get_the_t_test_of_one_mask_against_the_others():
    shifts = np.array([0.05, 0.0, 0.01, 0.03])
    scores = shifts + np.linspace(0, 1, 20)[:, None]
    effect = paired_effect(scores[:, 0], scores[:, 1:])
    assert effect.p_placebo == pytest.approx(stats.ttest_ind(shifts[:1], shifts[1:]).pvalue)
    assert effect.p_placebo > effect.p_value


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_a_placebo_of_a_stable_model_is_seldom_flagged_and_a_real_loss_is(design):
    stable = Assumption(fit_sd=0.001, bad_fit_rate=0)
    scores = simulate_scores(np.random.default_rng(0), design, stable, 4000, placebo=True)
    assert 0.02 <= (placebo_p(scores, design.fresh_masks) <= 0.05).mean() <= 0.065
    assert paired_effect(scores[0, :, 0] + 0.1, scores[0, :, 1:], fresh_masks=design.fresh_masks).p_placebo <= 0.05


def test_one_bad_fit_among_equal_ones_is_no_effect():
    scores = np.random.default_rng(0).normal(0.01, 0.0001, (5, 11))
    scores[2, 0] = 0.5
    assert placebo_p(scores) < 0.001  # the normal model alone is fooled
    assert paired_effect(scores[:, 0], scores[:, 1:]).p_placebo > 0.05


@pytest.mark.parametrize(
    "design", [Design(1, 5), Design(1, 39), Design(2, 3), Design(9, 1), Design(4, 1, True)], ids=str
)
def test_a_huge_effect_gets_the_least_p_of_its_design(design):
    (scores,) = simulate_scores(np.random.default_rng(0), design, Assumption(), 1)
    effect = paired_effect(scores[:, 0] + 1000, scores[:, 1:], fresh_masks=design.fresh_masks)
    assert effect.p_placebo == pytest.approx(least_p(design.seeds, design.masks, design.fresh_masks))


@given(st.integers(0, 10**6), st.integers(19, 80))
def test_one_seed_gets_an_interval_that_ends_where_its_test_turns(seed, masks):
    targeted, *controls = np.random.default_rng(seed).lognormal(size=masks + 1)
    effect = paired_effect([targeted], [controls])
    for end, outwards in (effect.low, -1e-8), (effect.high, 1e-8):
        assert paired_effect([targeted - end - outwards], [controls]).p_placebo <= 0.05
        assert paired_effect([targeted - end + outwards], [controls]).p_placebo > 0.05


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_scores_that_differ_by_rounding_alone_are_a_tie(design):
    controls = np.full((design.seeds, design.masks), 0.3)
    assert paired_effect([0.1 + 0.2] * design.seeds, controls, fresh_masks=design.fresh_masks).p_placebo == 1


@pytest.mark.parametrize("masks", [3, 10, 18, 19, 25, 38])
def test_only_the_outermost_mask_can_be_flagged_however_far_from_normal_the_shifts_are(masks):
    random = np.random.default_rng(0)
    shifts = np.r_[1, 1.01, np.zeros(masks - 1)]  # two masks lost the row that decides the score
    scores = shifts + random.normal(0, 0.001, (5, masks + 1))
    each_as_targeted = np.stack([np.roll(scores, -mask, axis=1) for mask in range(masks + 1)])
    assert set(np.flatnonzero(placebo_p(each_as_targeted) <= 0.05)) <= {1}
    assert paired_effect(scores[:, 0] + 100, scores[:, 1:]).p_placebo <= 0.025
