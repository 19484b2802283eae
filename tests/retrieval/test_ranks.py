import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from controlarm.arrays.rows import choose_device
from controlarm.errors import UserError
from controlarm.retrieval import counting, rank_partners
from controlarm.retrieval.ranks import rank_in_galleries
from controlarm.retrieval.sixteen_bits import in_16_bits, panel_products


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


@pytest.mark.parametrize("kind", ["plain", "near copies", "one-hot", "mixed lengths"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("first_bits", [8, 16])
def test_every_precision_and_tile_gives_the_same_counts(monkeypatch, kind, dtype, first_bits):
    monkeypatch.setattr(counting, "worth_quantising", lambda a, b: a.itemsize == 4 and first_bits == 8)
    monkeypatch.setattr(counting, "worth_16_bits", lambda left, gallery: left and gallery.itemsize == 4)
    monkeypatch.setattr(counting, "TILE_QUERIES", 32)
    monkeypatch.setattr(counting, "TILE_ITEMS", 256)
    monkeypatch.setattr(counting, "FLOAT64_SCORES", 9000)
    random = np.random.default_rng(0)
    queries, gallery = (random.normal(size=(rows, 131)) for rows in (100, 700))
    if kind == "near copies":  # too close for eight bits, and some too close for float32
        gallery[200:] = gallery[0] + gallery[200:] * 10 ** random.uniform(-7, -2, (500, 1))
    elif kind == "one-hot":
        queries, gallery = (1.0 * (rows > 2.5) for rows in (queries, gallery))
    elif kind == "mixed lengths":
        queries, gallery = (rows * 10 ** random.uniform(-35, 0, (len(rows), 1)) for rows in (queries, gallery))
    gallery[-3:] = gallery[[0, 255, 256]]
    partners = np.append(random.integers(700, size=97), [0, 255, 699])
    check(queries.astype(dtype), gallery.astype(dtype), partners, random.random(700) < 0.6)


@given(st.integers(1, 20), st.integers(1, 300), st.integers(1, 200), st.integers(0, 999))
def test_16_bit_products_keep_to_their_bound(count, items, width, seed):
    random = np.random.default_rng(seed)
    a, b = (random.standard_t(2, (rows, width)).astype(np.float32) for rows in (count, items))
    a[0] = b[0] = 1  # the largest sum that codes can have
    ours, theirs = in_16_bits(torch.from_numpy(a)).take(np.arange(count)), in_16_bits(torch.from_numpy(b), panels=True)
    codes = panel_products(ours, theirs, np.empty(count * len(theirs.codes), np.int32))[:, :items]
    missed = np.abs(codes * np.outer(ours.step, theirs.step) - a.astype(float) @ b.astype(float).T)
    bound = np.outer(ours.error, theirs.length) + np.outer(ours.length, theirs.error)
    assert (missed <= bound).all()
    assert (bound < 0.001 * np.outer(ours.length, theirs.length)).all()


def test_a_lower_matmul_precision_in_the_callers_program_changes_nothing():
    random = np.random.default_rng(0)
    queries, gallery = (random.normal(size=(300, 64)).astype(np.float32) for _ in range(2))
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(choose_device("auto").type):
            check(queries, gallery, np.arange(300), np.ones(300, bool))
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")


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


@pytest.mark.parametrize("side", [0, 1])
def test_rows_of_very_different_lengths_get_no_false_ties(side):
    random = np.random.default_rng(0)
    sides = [random.normal(size=(40, 6)).astype(np.float32) for _ in range(2)]
    sides[side] *= np.where(np.arange(40) % 2, np.float32(1e30), np.float32(1e-30))[:, None]
    scores = sides[0].astype(float) @ sides[1].astype(float).T
    ranks = rank_partners(*sides, np.arange(40))
    assert np.array_equal(ranks.higher, (scores > scores.diagonal()[:, None]).sum(axis=1))
    assert not ranks.tied.any()
