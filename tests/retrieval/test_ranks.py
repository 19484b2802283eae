import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from controlarm.arrays.rows import choose_device
from controlarm.errors import UserError
from controlarm.retrieval import rank_partners
from controlarm.retrieval.ranks import rank_in_galleries


def naive(queries, gallery, partners, subset):
    higher, tied = [], []
    for query, partner in zip(queries.astype(float), partners, strict=True):
        scores = (gallery.astype(float) * query).sum(axis=1)
        others = scores[subset & (np.arange(len(gallery)) != partner)]
        higher.append((others > scores[partner]).sum())
        tied.append((others == scores[partner]).sum())
    return higher, tied


def check(queries, gallery, partners, subset):
    full, inside = rank_in_galleries(torch.from_numpy(queries).to(choose_device("auto")), gallery, partners, subset)
    assert (full.higher.tolist(), full.tied.tolist()) == naive(queries, gallery, partners, np.ones_like(subset))
    assert (inside.higher.tolist(), inside.tied.tolist()) == naive(queries, gallery, partners, subset)


@given(st.integers(1, 40), st.integers(1, 90), st.integers(1, 70), st.booleans(), st.integers(0, 999))
def test_ranks_equal_a_naive_loop(count, items, width, whole_numbers, seed):
    random = np.random.default_rng(seed)
    queries, gallery = (random.normal(size=(rows, width)).astype(np.float32) for rows in (count, items))
    if whole_numbers:  # distinct rows tie too
        queries, gallery = queries.round(), gallery.round()
    gallery = gallery[random.integers(items, size=items)]
    check(queries, gallery, random.integers(items, size=count), random.random(items) < 0.6)


def test_input_types_agree(tmp_path):
    random = np.random.default_rng(0)
    queries, gallery = (random.integers(-9, 9, size=(50, 8)).astype(np.float32) for _ in range(2))
    np.save(tmp_path / "gallery.npy", gallery)
    expected = rank_partners(queries, gallery, np.arange(50)).midrank
    for same in (
        np.load(tmp_path / "gallery.npy", mmap_mode="r"),
        np.asfortranarray(gallery),
        gallery[::-1].copy()[::-1],
        gallery.astype(">f2"),
        gallery.astype(int).tolist(),
        gallery * 2.0**120,
        gallery * 2.0**-140,
        torch.tensor(gallery, dtype=torch.bfloat16, requires_grad=True),
    ):
        assert np.array_equal(rank_partners(queries, same, torch.arange(50)).midrank, expected)


@pytest.mark.parametrize(
    ("queries", "partners", "message"),
    [
        (np.ones((2, 3)), [0, 3], "partner of query 1 is 3"),
        (np.ones((2, 3)), [-1, 0], "partner of query 0 is -1"),
        (np.ones((2, 3)), [0.0, 1.0], "whole gallery row"),
        (np.ones((2, 3)), [0], "each of the 2 queries"),
        (np.ones((2, 4)), [0, 1], "4 wide"),
        (np.ones(3), [0], "matrix"),
        (np.ones((0, 3)), [], "at least one row"),
        ([[1, 2, 3], [1]], [0, 1], "differ in length"),
        ([["a", "b", "c"]], [0], "real numbers"),
        ([[1, 2, 3], [1, np.inf, 3]], [0, 1], "Row 1 of queries"),
    ],
)
def test_bad_input_is_named(queries, partners, message):
    with pytest.raises(UserError, match=message):
        rank_partners(queries, np.eye(3), partners)
