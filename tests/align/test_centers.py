import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from controlarm.align import match_centers
from controlarm.align.kmeans import kmeans, lloyd, seed_centers
from controlarm.errors import UserError


@given(st.integers(1, 7), st.integers(1, 6), st.integers(0, 999), st.sampled_from([1e-20, 1, 1e20]))
def test_matching_equals_brute_force(size, width, seed, scale):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(size, width)) + 2, random.normal(size=(size, 4))
    centring = np.eye(size) - 1 / size
    gram_a, gram_b = (centring @ m @ m.T @ centring for m in (a, b))
    orders = np.array(list(itertools.permutations(range(size))))
    best = (gram_a * gram_b[orders[:, :, None], orders[:, None, :]]).sum((1, 2)).max()
    order = match_centers(a * scale, torch.from_numpy(b), seed=seed)
    assert sorted(order) == list(range(size))
    assert (gram_a * gram_b[order][:, order]).sum() == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("size", [30, 45])
def test_matching_undoes_a_shuffle_and_a_rotation(size):
    random = np.random.default_rng(0)
    a = random.normal(size=(size, 6)) * np.arange(1, 7)
    shuffle = random.permutation(size)
    b = (a @ np.linalg.qr(random.normal(size=(6, 6)))[0])[shuffle]
    assert (shuffle[match_centers(a, b)] == np.arange(size)).all()


def test_unequal_counts_are_refused():
    with pytest.raises(UserError, match="same number"):
        match_centers(np.eye(3), np.eye(4))


@pytest.mark.parametrize("seed", range(3))
def test_lloyd_reaches_the_centres_of_scikit_learn(seed):
    from sklearn.cluster import KMeans

    random = np.random.default_rng(seed)
    rows = random.normal(size=(600, 19)).astype(np.float32)
    start, distances = seed_centers(rows, 8, random)
    expected = KMeans(8, init=start, tol=0).fit(rows.astype(float)).cluster_centers_
    assert np.allclose(lloyd(rows, start, distances), expected, atol=1e-5)


def test_kmeans_with_fewer_distinct_rows_than_clusters():
    rows = np.eye(3, dtype=np.float32)[np.arange(30) % 3]
    assert np.array_equal(np.unique(kmeans(rows, 5, np.random.default_rng(0)), axis=0), np.unique(rows, axis=0))
