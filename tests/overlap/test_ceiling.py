import numpy as np
import pytest

from controlarm.overlap.ceiling import paired_ceiling, shuffled_floor
from controlarm.overlap.selection import Selection

RANDOM = np.random.default_rng(0)
X, UNRELATED = RANDOM.standard_normal((2, 200, 40), np.float32)


def selection(group):
    return Selection("", [], {}, {"group": group, "clean": np.arange(0, len(group), 2)})


def test_the_ceiling_recovers_a_rotation_and_the_floor_does_not():
    y, chosen = X @ np.linalg.qr(RANDOM.standard_normal((40, 40)))[0], selection(np.arange(200))
    assert paired_ceiling(X, y, chosen).tolist() == [0] * 100
    assert shuffled_floor(X, y, chosen).mean() == pytest.approx(0.5, abs=0.05)


def test_no_pair_is_scored_by_a_map_that_saw_it_or_its_duplicate():
    x, y = np.repeat(X, 2, axis=0), np.repeat(UNRELATED, 2, axis=0)
    assert paired_ceiling(x, y, selection(np.arange(400) // 2)).mean() == pytest.approx(0.5, abs=0.07)
    assert paired_ceiling(x, y, selection(np.arange(400))).mean() < 0.35  # what the leak would give
