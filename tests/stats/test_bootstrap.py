import numpy as np
import pytest

from controlarm.errors import UserError
from controlarm.stats.bootstrap import cluster_weights, clustered_bootstrap, percentile_test


def test_it_equals_a_naive_resampling_of_items():
    generator = np.random.default_rng(0)
    clusters = generator.integers(12, size=80)
    values = generator.normal(0.2, 1, (80, 3))
    values[generator.random(80) < 0.3, 1] = np.nan
    means = [
        np.nanmean(np.repeat(values, weights[clusters].astype(int), axis=0), axis=0)
        for weights in np.vstack(list(cluster_weights(12, 399, seed=5)))
    ]
    found = clustered_bootstrap(values, [f"document {cluster:02}" for cluster in clusters], 399, seed=5)
    assert found.estimate == pytest.approx(np.nanmean(values, axis=0))
    assert np.array([found.low, found.high]) == pytest.approx(np.sort(means, axis=0)[[9, -10]])
    assert found.items.tolist() == (~np.isnan(values)).sum(axis=0).tolist()


def test_the_width_is_that_of_the_clusters_not_of_the_items():
    by_cluster = np.random.default_rng(1).normal(size=400)
    found = clustered_bootstrap(np.repeat(by_cluster, 25), np.repeat(np.arange(400), 25), 4000)
    assert found.high - found.low == pytest.approx(2 * 1.96 * by_cluster.std() / 20, rel=0.05)


def test_ties_count_in_both_tails_and_p_never_passes_the_resolution():
    cancelling = np.tile([0.1, 0.2, -0.3], 10)
    found = clustered_bootstrap(np.column_stack([np.zeros(30), cancelling, np.ones(30)]), np.arange(30) // 3, 999)
    assert found.p_value.tolist() == [1, 1, 0.002]


@pytest.mark.parametrize("replicates", [10, 39, 999, 1000])
def test_interval_and_p_value_agree(replicates):
    for negatives in range(min(replicates, 40)):
        low, high, p_value = percentile_test(np.arange(replicates) - negatives + 0.5)
        assert (p_value <= 0.05) == (low > 0 or high < 0)


def test_a_column_of_one_cluster_or_none_gets_no_interval():
    found = clustered_bootstrap([[1, np.nan], [2, np.nan], [np.nan, np.nan]], ["a", "a", "b"], 200)
    assert found.estimate == pytest.approx([1.5, np.nan], nan_ok=True)
    assert (found.high.tolist(), found.p_value.tolist(), found.clusters.tolist()) == ([np.inf] * 2, [1, 1], [1, 0])


@pytest.mark.parametrize(("values", "clusters"), [([], []), ([1, 2], [0]), ([1, np.inf], [0, 1])])
def test_bad_input_is_refused(values, clusters):
    with pytest.raises(UserError, match="one cluster for each"):
        clustered_bootstrap(values, clusters)
