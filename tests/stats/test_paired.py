import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from controlarm.errors import UserError
from controlarm.stats import holm, paired_effect
from controlarm.stats.precision import Assumption, Design, simulate_scores


def study(seed, seeds=20, masks=3, effect=0.0, **assumption):
    (scores,) = simulate_scores(np.random.default_rng(seed), Design(seeds, masks), Assumption(**assumption), 1)
    return scores[:, 0] + effect, scores[:, 1:]


def test_holm_matches_r_and_statsmodels():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    raw = [5.23656777208e-05, 0.00028140506198, 0.0149877310796, 0.0202732688798, 0.177096952723]
    raw += [0.642193923795, 0.680845947633, 0.71626938238, 0.838541367553, 0.967833824309]
    adjusted = [0.000523656777208, 0.00253264555782, 0.119901848637, 0.141912882159] + [1] * 6
    assert holm(raw[::-1]) == pytest.approx(adjusted[::-1], rel=1e-9)
    assert holm([]).size == 0


@pytest.mark.parametrize("p_values", [[0.1, math.nan], [1.2], [-0.1], [[0.1]], ["small"], 0.1])
def test_holm_refuses_what_is_not_a_list_of_p_values(p_values):
    with pytest.raises(UserError, match="p_values"):
        holm(p_values)


def test_the_estimate_is_targeted_minus_the_mean_control():
    assert paired_effect([0.10, 0.20], [[0.02, 0.04], [0.10, 0.20]]).estimate == pytest.approx((0.07 + 0.05) / 2)


@pytest.mark.parametrize("seed", range(8))
def test_with_one_mask_it_is_the_more_cautious_of_scipys_two_tests(seed):
    targeted, controls = study(seed, seeds=10, masks=1, effect=0.01)
    differences = targeted - controls[:, 0]
    permuted = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    effect = paired_effect(targeted, controls[:, 0])
    assert effect.p_value == pytest.approx(max(permuted, stats.ttest_1samp(differences, 0).pvalue), abs=1e-8)
    assert effect.mask_part is None


def test_the_seed_interval_ends_where_an_enumerated_permutation_test_turns():
    targeted, controls = study(3, seeds=6, bad_fit_rate=0)
    controls[2, 1] += 0.1

    def tail(effect):
        scores = np.column_stack([targeted - effect, controls])
        totals = np.array([sum(choice) for choice in itertools.product(*scores)])
        return np.mean(totals >= totals[0])

    low = paired_effect(targeted, controls).seed_part[0]
    assert tail(low + 1e-9) > 0.025 >= tail(low - 1e-9)


def test_masks_that_differ_give_a_t_interval_over_masks():
    shifts = np.array([0.0, 0.01, 0.03])
    effect = paired_effect(np.full(20, 0.05), np.tile(shifts, (20, 1)))
    assert effect.mask_part == pytest.approx(tuple(stats.ttest_1samp(0.05 - shifts, 0).confidence_interval()))


@given(st.integers(0, 10**6), st.integers(1, 25), st.integers(1, 5), st.floats(-0.05, 0.05))
def test_interval_and_p_value_agree_and_ignore_order_and_sign(seed, seeds, masks, true_effect):
    targeted, controls = study(seed, seeds, masks, true_effect)
    effect = paired_effect(targeted, controls)
    assert effect.low <= effect.seed_part[0] <= effect.estimate <= effect.seed_part[1] <= effect.high
    assert (effect.p_value <= 0.05) == (effect.low > 0 or effect.high < 0)
    mirrored = paired_effect(-targeted[::-1], -controls[::-1, ::-1])
    assert (-mirrored.high, -mirrored.low) == pytest.approx((effect.low, effect.high))
    if math.isfinite(effect.low):
        assert paired_effect(targeted - effect.low + 1e-9, controls).p_value <= 0.05
        assert paired_effect(targeted - effect.low - 1e-9, controls).p_value > 0.05


def test_identical_arms_and_tiny_budgets():
    scores = np.linspace(0.01, 0.1, 20)
    same = paired_effect(scores, np.tile(scores[:, None], 3))
    assert (same.estimate, same.low, same.high, same.p_value) == (0, 0, 0, 1)
    three = paired_effect([0.5, 0.51, 0.52], [0.01, 0.01, 0.01])
    assert (three.low, three.high, three.p_value) == (-math.inf, math.inf, 0.25)
    assert paired_effect([0.5], [[0.1, 0.2, 0.3]]).high == math.inf


@pytest.mark.parametrize(
    ("targeted", "controls", "message"),
    [
        ([0.1, 0.2], [[0.1, 0.1], [0.1, math.nan]], r"controls\[1, 1\] is nan"),
        ([0.1, None], [[0.1], [0.1]], r"targeted\[1\] is nan"),
        (np.ma.array([0.1, 0.2], mask=[True, False]), [[0.1], [0.1]], r"targeted\[0\] is nan"),
        ([0.1, 0.2], [[0.1, 0.1], [0.1]], "rows of equal length"),
        (np.zeros(20), np.zeros((3, 20)), r"\[seed, mask\]"),
        ([], [], "at least one seed"),
    ],
)
def test_missing_or_misshapen_scores_are_refused(targeted, controls, message):
    with pytest.raises(UserError, match=message):
        paired_effect(targeted, controls)


def test_tensors_are_taken_without_importing_torch():
    import torch

    targeted, controls = study(0)
    assert paired_effect(torch.tensor(targeted, requires_grad=True), torch.tensor(controls)) == paired_effect(
        targeted, controls
    )
    assert holm(torch.tensor([0.25, 0.125], dtype=torch.bfloat16)).tolist() == [0.25, 0.25]
    subprocess.run(
        [sys.executable, "-c", "import sys, controlarm.stats; assert 'torch' not in sys.modules"], check=True
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("masks", "bad_fit_rate", "mask_sd"), [(3, 0, 0.01), (3, 0.1, 0), (3, 0.2, 0.003), (2, 0, 0.003)]
)
def test_the_interval_holds_its_level_in_simulated_studies(masks, bad_fit_rate, mask_sd):
    studies = (study(seed, masks=masks, bad_fit_rate=bad_fit_rate, mask_sd=mask_sd) for seed in range(2000))
    assert np.mean([paired_effect(*scores).p_value <= 0.05 for scores in studies]) <= 0.065
