import itertools

import numpy as np
import pytest
import torch

from controlarm.align import WassersteinProcrustes, prepare, published
from controlarm.align.centers import anchored_grams, centred_gram, tabu_match
from controlarm.align.pairs import checked_pairs
from controlarm.errors import UserError

SMALL = {"clusters": 6, "restarts": 3, "batch_size": 200, "iterations": 4, "device": "cpu"}


def ball():
    """Paired rows with no shape that an unpaired method could go by."""
    random = np.random.default_rng(0)
    x, rotation = random.normal(size=(300, 8)), np.linalg.qr(random.normal(size=(8, 8)))[0]
    return x, x @ rotation + 0.05 * random.normal(size=x.shape), rotation


def test_a_few_pairs_find_a_map_that_geometry_cannot():
    x, y, rotation = ball()
    pairs = np.column_stack([np.arange(20), 299 - np.arange(20)])
    blind, guided = (WassersteinProcrustes(**SMALL).fit(x, y[::-1], pairs=given) for given in (None, pairs))
    assert np.abs(blind.alignment.map - rotation).max() > 0.5 > 0.1 > np.abs(guided.alignment.map - rotation).max()
    assert guided.record["known_pairs"] == 20


def test_the_pairs_together_weigh_as_much_as_the_matched_rows():
    x, y, _ = ball()
    pairs, settings = np.array([[0, 5], [1, 9], [1, 3]]), SMALL | {"batch_size": 300}
    before, after = (
        WassersteinProcrustes(**settings | {"iterations": steps}).fit(x, y[:250], pairs).alignment.map
        for steps in (0, 1)
    )
    a, b = prepare(x).rows, prepare(y[:250]).rows
    rows, columns = published.scipy_assignment(a @ torch.from_numpy(before), b)
    left, _, right = np.linalg.svd(a[rows].T @ b[columns] + 250 / 3 * a[pairs[:, 0]].T @ b[pairs[:, 1]])
    assert np.allclose(after, left @ right, atol=1e-4)


@pytest.mark.parametrize(("solve", "size"), [(tabu_match, 2), (tabu_match, 6), (published.mpopt_match, 4)])
def test_centres_are_matched_for_the_cka_of_centres_and_pairs_together(solve, size):
    if solve is published.mpopt_match:
        pytest.importorskip("pylibmgm")
    for seed in range(4):
        random = np.random.default_rng(seed)
        a, b = random.normal(size=(size + 3, 5)), random.normal(size=(size + 3, 7))
        best = max(
            itertools.permutations(range(size)),
            key=lambda order: (centred_gram(a) * centred_gram(b[[*order, size, size + 1, size + 2]])).sum(),
        )
        a_gram, b_gram, affinity = anchored_grams(a[:size], b[:size], a[size:], b[size:])
        assert tuple(solve(a_gram, b_gram, random, affinity)) == best


def test_the_same_pairs_in_any_form_give_the_same_bytes():
    x, y, _ = ball()
    forms = (None, [], np.empty((0, 2))), ([(1, 2), (3, 4)], torch.tensor([[3, 4], [1, 2], [3, 4]]))
    for alike in forms:
        assert len({WassersteinProcrustes(**SMALL).fit(x, y, pairs).alignment.map.tobytes() for pairs in alike}) == 1


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([1, 2], "n x 2"),
        ([[1, 2, 3], [1, 2, 3]], "n x 2"),
        ([[1, 2], [3]], "differ in length"),
        ([[0.0, 1.0]], "float64"),
        ([[True, False]], "bool"),
        ([[0, 0], [10, 0]], "Pair 1 names row 10 of x, whose rows are 0 to 9"),
        ([[0, -1]], "row -1 of y"),
    ],
)
def test_bad_pairs_are_named(pairs, message):
    with pytest.raises(UserError, match=message):
        checked_pairs(pairs, 10, 5)
