import numpy as np
import pytest
from scipy.fft import dctn

from controlarm.embeddings import neighbours
from controlarm.embeddings.neighbours import close_pairs
from controlarm.errors import UserError
from controlarm.leaks.images.fingerprints import perceptual_hash
from tests.embeddings.tiny import picture


@pytest.mark.parametrize("eight_bits", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_exactly_the_pairs_of_a_float64_product(seed, eight_bits, monkeypatch):
    monkeypatch.setattr(neighbours, "TILE_ROWS", 96)
    monkeypatch.setattr(neighbours, "TILE_COLUMNS", 160)
    monkeypatch.setattr(neighbours, "worth_quantising", lambda *_: eight_bits)
    random = np.random.default_rng(seed)
    rows = random.normal(size=(700, 128)) + 2 * random.normal(size=128)  # cosines crowd around the threshold
    rows[:, 0] += 10 * seed  # one large dimension makes the 8-bit rounding coarse
    rows = (rows * 10 ** random.uniform(-2, 2, (700, 1))).astype(np.float32)
    unit = rows / np.linalg.norm(rows.astype(float), axis=1, keepdims=True)
    cosines = unit @ unit.T
    least = np.sort(cosines[:300, 300:], axis=None)[-5000] - 1e-12
    for b, expected in (rows[300:], cosines[:300, 300:]), (None, np.triu(cosines[:300, :300], 1)):
        pairs, scores = close_pairs(rows[:300], b, least)
        np.testing.assert_array_equal(pairs, np.argwhere(expected >= least))
        np.testing.assert_allclose(scores, expected[expected >= least], atol=1e-13)


def test_a_flood_of_pairs_and_unlike_widths_are_refused(monkeypatch):
    monkeypatch.setattr("controlarm.groups.pairs.MOST_PAIRS", 44)
    with pytest.raises(UserError, match="stricter threshold"):
        close_pairs(np.ones((10, 4)), None, 0.9)
    with pytest.raises(UserError, match="one encoder"):
        close_pairs(np.ones((2, 4)), np.ones((2, 5)), 0.9)


def test_the_perceptual_hash_is_the_sign_of_the_low_frequencies_about_their_median():
    image = picture(1, (32, 32))
    low = dctn(np.asarray(image.convert("L"), float))[:8, :8]
    np.testing.assert_array_equal(perceptual_hash(image), (low > np.median(low)).ravel())
    assert perceptual_hash(image.point(lambda _: 77)).sum() == 1
