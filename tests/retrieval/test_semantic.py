import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from controlarm.errors import UserError
from controlarm.retrieval.metrics import foscttm, recall_at
from controlarm.retrieval.semantic import prefer_captions, rank_permuted_targets, rank_within_categories


@given(st.integers(0, 10**6))
def test_ranks_within_categories_are_scipys_ranks_among_the_candidates(seed):
    random = np.random.default_rng(seed)
    queries, gallery = (random.integers(-2, 3, (rows, 3)).astype(np.float32) for rows in (12, 20))  # many ties
    partners, categories = random.integers(20, size=12), random.integers(-1, 7, 20)
    within = rank_within_categories(queries, gallery, partners, categories)
    expected = {}
    for query, partner in enumerate(partners):
        members = np.flatnonzero(categories == categories[partner])
        if categories[partner] >= 0 and len(members) > 1:
            rank = rankdata(-gallery[members] @ queries[query])[members == partner][0]
            expected[query] = (rank - 1) / (len(members) - 1)
    assert dict(zip(within.kept.tolist(), within.foscttm.tolist(), strict=True)) == expected


def test_the_oracle_scores_as_a_map_that_sees_categories_alone():
    categories = np.repeat([0, 1, 2], [2, 5, 13])
    rows, partners = np.eye(3, dtype=np.float32)[categories], np.arange(20)
    within = rank_within_categories(rows, rows, partners, categories)
    assert within.foscttm.tolist() == [0.5] * 20
    oracle = within.oracle
    np.testing.assert_allclose(recall_at(oracle.higher, oracle.tied, 1), np.repeat([1 / 2, 1 / 5, 1 / 13], [2, 5, 13]))
    np.testing.assert_allclose(foscttm(oracle.higher, oracle.tied, 20), np.repeat([0.5, 2, 6], [2, 5, 13]) / 19)


def test_permuted_targets_bring_a_perfect_map_to_chance():
    rows = np.random.default_rng(0).standard_normal((1000, 32))
    ranks = rank_permuted_targets(rows, rows, np.arange(1000), np.random.default_rng(1))
    assert foscttm(ranks.higher, ranks.tied, 1000).mean() == pytest.approx(0.5, abs=0.04)


def test_a_negative_that_every_image_rejects_earns_nothing_over_other_images():
    images = np.array([[1.0, 1], [-1, 1], [1, 1]])
    captions, negatives = np.array([[1.0, 0], [0, 1], [3, 3]]), np.array([[-1.0, 0], [0, -1], [3, 3]])
    right, blind = prefer_captions(images, captions, negatives, images[:2])
    assert (right.tolist(), blind.tolist()) == ([1, 1, 0.5], [0.5, 1, 0.5])


@pytest.mark.parametrize(("partners", "categories"), [([0, 2], [0, 0]), ([0, 1], [0]), ([0, 1], ["a", "b"])])
def test_partners_and_categories_must_fit_the_gallery(partners, categories):
    with pytest.raises(UserError, match="must hold one"):
        rank_within_categories(np.eye(2), np.eye(2), np.array(partners), np.array(categories))
