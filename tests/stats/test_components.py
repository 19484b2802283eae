import numpy as np
import pytest
from scipy import stats

from controlarm.errors import UserError
from controlarm.stats.components import decompose

CELLS = np.array([[0.0, 0.4], [1.0, 2.2]])  # effects 1.4 and 0.8, and an interaction of 0.8
FIXED = {"first": 0.7**2, "second": 0.4**2, "interaction": 0.2**2}


def simulate(rng, shared_seed, own_seed, shared_fit, own_fit, spread=((1, 1), (1, 1))):
    spread = np.array(spread)[..., None, None]
    seeds = shared_seed * rng.normal(size=(3, 1)) + own_seed * rng.normal(size=(2, 2, 3, 1))
    fits = shared_fit * rng.normal(size=5) + own_fit * rng.normal(size=(2, 2, 3, 5))
    size = np.mean(spread**2)
    truth = {"training_seed": size * (shared_seed**2 + own_seed**2), "fit_seed": size * (shared_fit**2 + own_fit**2)}
    return CELLS[..., None, None] + spread * (seeds + fits), FIXED | truth


@pytest.mark.parametrize(
    "world",
    [
        (0, 1, 0, 1),
        (1, 0.2, 1, 0.2),
        (0, 0, 0, 1),
        (0, 1, 0.3, 0.3, ((0, 0), (0, 2))),
        (0.5, 0.5, 1, 1, ((0, 0), (1, 1))),
    ],
)
def test_variances_are_unbiased_and_intervals_cover(world):
    rng = np.random.default_rng(0)
    draws = [simulate(rng, *world) for _ in range(600)]
    found = [decompose(scores) for scores, _ in draws]
    for name, truth in draws[0][1].items():
        estimates = [each.variances[name] for each in found]
        values = np.array([estimate.value for estimate in estimates])
        assert abs(values.mean() - truth) < 4 * stats.sem(values), name
        assert np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]) > 0.92, name
    for name, truth in {"mean": 0.9, "first": 1.4, "second": 0.8, "interaction": 0.8}.items():
        assert np.mean([each.effects[name].low <= truth <= each.effects[name].high for each in found]) > 0.92, name


def test_without_fit_noise_it_is_the_paired_t_interval_and_the_chi_square_interval():
    by_seed = np.random.default_rng(1).normal(size=(2, 2, 3))
    result = decompose(np.repeat(by_seed[..., None], 4, axis=3))
    expected = stats.ttest_rel(by_seed[1].mean(axis=0), by_seed[0].mean(axis=0)).confidence_interval()
    assert (result.effects["first"].low, result.effects["first"].high) == pytest.approx(expected)
    variance, seed = by_seed.var(axis=2, ddof=1).mean(), result.variances["training_seed"]
    assert (seed.value, seed.low, seed.high) == pytest.approx(
        variance * np.r_[1, 2 / stats.chi2.ppf([0.975, 0.025], 2)]
    )


def test_fit_variance_is_the_mean_variance_within_a_model():
    scores = np.random.default_rng(2).random((2, 2, 3, 5))
    assert decompose(scores).variances["fit_seed"].value == pytest.approx(scores.var(axis=3, ddof=1).mean())


def test_without_noise_the_shares_are_those_of_the_cells():
    result = decompose(CELLS[..., None, None] + np.zeros((3, 2)))
    expected = {name: part / CELLS.var() for name, part in FIXED.items()}
    assert result.shares == pytest.approx(expected | {"training_seed": 0, "fit_seed": 0})
    assert set(decompose(np.full((2, 2, 3, 3), 0.1)).shares.values()) == {None}


@pytest.mark.parametrize("scores", [np.zeros((2, 2, 1, 3)), np.zeros((3, 2, 3, 3)), np.full((2, 2, 3, 3), np.nan)])
def test_incomplete_designs_are_refused(scores):
    with pytest.raises(UserError, match="scores"):
        decompose(scores)
