import numpy as np
import pytest

from controlarm.fits import ceiling
from controlarm.fits.ceiling import paired_ceiling, shuffled_floor
from controlarm.masks.selection import Selection

RANDOM = np.random.default_rng(0)
X, UNRELATED = RANDOM.standard_normal((2, 200, 40), np.float32)


def selection(group):
    return Selection("", [], {}, {"group": group, "clean": np.arange(0, len(group), 2)})


def test_the_ceiling_recovers_a_rotation_and_the_floor_does_not():
    y, chosen = X @ np.linalg.qr(RANDOM.standard_normal((40, 40)))[0], selection(np.arange(200))
    assert paired_ceiling(X, y, chosen).tolist() == [0] * 100
    assert shuffled_floor(X, y, chosen, RANDOM).mean() == pytest.approx(0.5, abs=0.03)


def test_the_floor_is_chance_where_both_sides_lean_the_same_way(monkeypatch):
    """Skewed rows have a mean again once they are scaled to unit length. Left in, it gives a floor of 0.31."""
    monkeypatch.setattr(ceiling, "SHUFFLES", 200)
    random = np.random.default_rng(1)
    x = random.standard_normal((2000, 8), np.float32) + 4 * (random.random((2000, 1)) < 0.2).astype(np.float32)
    maps = shuffled_floor(x, x, selection(np.arange(2000)), random)
    assert maps.mean() == pytest.approx(0.5, abs=0.02)
    assert maps.std() / len(maps) ** 0.5 < 0.007


def test_with_fewer_pairs_than_dimensions_the_ceiling_does_not_depend_on_the_axes():
    x, y, chosen = X[:40], X[:40] + UNRELATED[:40], selection(np.arange(40))
    turned = y @ np.linalg.qr(RANDOM.standard_normal((40, 40)))[0]
    np.testing.assert_allclose(paired_ceiling(x, turned, chosen), paired_ceiling(x, y, chosen), atol=1e-12)


def test_no_pair_is_scored_by_a_map_that_saw_it_or_its_duplicate():
    x, y = np.repeat(X, 2, axis=0), np.repeat(UNRELATED, 2, axis=0)
    assert paired_ceiling(x, y, selection(np.arange(400) // 2)).mean() == pytest.approx(0.5, abs=0.07)
    assert paired_ceiling(x, y, selection(np.arange(400))).mean() < 0.35  # what the leak would give
