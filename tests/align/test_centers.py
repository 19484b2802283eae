import ctypes
import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from controlarm.align import match_centers
from controlarm.align.centers import centred_gram
from controlarm.align.device_kmeans import kmeans_together
from controlarm.align.kmeans import kmeans, lloyd, seed_centers
from controlarm.align.published import mpopt_match
from controlarm.align.sides import open_bank
from controlarm.arrays.rows import choose_device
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


@pytest.mark.parametrize(("distinct", "clusters"), [(400, 8), (3, 5), (400, 1)])
def test_batches_clustered_together_reach_the_centres_of_each_alone(distinct, clusters):
    random = np.random.default_rng(0)
    rows = random.normal(size=(distinct, 9)).astype(np.float32)[np.arange(400) % distinct]
    batches = [random.permutation(400)[:300] for _ in range(5)]
    bank = open_bank(rows, choose_device("auto"), "rows")
    together = kmeans_together(bank, batches, clusters, [np.random.default_rng(seed) for seed in range(5)])
    for seed, (batch, centers) in enumerate(zip(batches, together, strict=True)):
        alone = kmeans(bank.take(batch).cpu().numpy(), clusters, np.random.default_rng(seed))
        apart = np.abs(centers[:, None] - alone).max(axis=2)
        assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 1e-5


def test_mpopt_leaves_the_c_generator_where_its_seed_puts_it():
    """Its answers depend on that generator, whatever drew from it before."""
    pytest.importorskip("pylibmgm")
    libc, found = ctypes.CDLL(None), set()
    a, b = map(centred_gram, np.random.default_rng(0).normal(size=(2, 6, 5)))
    for earlier in range(2):
        libc.srand(earlier + 1)
        found.add((*mpopt_match(a, b, np.random.default_rng(0)), libc.rand()))
    assert len(found) == 1
