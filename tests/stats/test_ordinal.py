import numpy as np
import polars as pl
import pytest

from controlarm.stats.ordinal import NotEstimableError, fit_ordinal

# Randall's wine data under R's ordinal 2025.12-29: thresholds and coefficients, their errors, deviations, likelihood.
R = {
    (): (
        [-1.344383, 1.250809, 3.466887, 5.006404, 2.503102, 1.527798],
        [0.517102, 0.437880, 0.597760, 0.730906, 0.528680, 0.476623],
        [-86.491923],
    ),
    ("judge",): (
        [-1.623667, 1.513365, 4.228527, 6.088773, 3.062997, 1.834885],
        [0.682445, 0.603761, 0.808978, 0.972467, 0.595382, 0.512533],
        [1.131133, -81.565409],
    ),
    ("judge", "bottle"): (
        [-2.391481, 0.591737, 3.133824, 4.912572, 2.928073],
        [0.759147, 0.629114, 0.770218, 0.921378, 0.783679],
        [1.071623, 0.720885, -87.397964],
    ),
}


@pytest.mark.parametrize("factors", R)
def test_the_wine_models_equal_those_of_r(real_data, factors):
    wine = pl.read_csv(real_data / "wine.csv")
    predictors = wine.select(pl.col("temp") == "warm", pl.col("contact") == "yes").to_numpy()[
        :, : len(R[factors][0]) - 4
    ]
    fit = fit_ordinal(wine["rating"].cast(int), predictors, [wine[name] for name in factors])
    found = [*fit.thresholds, *fit.coefficients, *fit.threshold_errors, *fit.coefficient_errors, *fit.deviations]
    assert [*found, fit.log_likelihood] == pytest.approx(np.concatenate(R[factors]), abs=1e-3)


def test_a_planted_effect_is_recovered_although_one_factor_has_no_variance():
    generator = np.random.default_rng(0)
    item, rater = np.repeat(np.arange(80), 8), np.tile(np.arange(8), 80)
    treated = (item + rater) % 2
    latent = 1.5 * treated + generator.normal(size=80)[item] + generator.logistic(size=640)
    fit = fit_ordinal(np.digitize(latent, [-1, 0.5, 2]), treated[:, None], [item, rater])
    assert abs(fit.coefficients[0] - 1.5) < 3 * fit.coefficient_errors[0] < 0.6
    assert fit.deviations == pytest.approx([1, 0], abs=0.35)


@pytest.mark.parametrize("ratings", [[3] * 12, [1, 2, 3, 1, 2, 3] + [3] * 6, [1, 2] * 3 + [4, 5] * 3])
def test_ratings_without_a_finite_estimate_are_refused(ratings):
    with pytest.raises(NotEstimableError):
        fit_ordinal(ratings, np.repeat([[0], [1]], 6, axis=0), [np.arange(12) % 4])
