import subprocess
import sys

import numpy as np
import pytest

from controlarm.errors import UserError
from controlarm.retrieval.metrics import foscttm, recall_at, summarise
from controlarm.retrieval.similarity import linear_cka, mutual_knn


def test_metrics_of_a_worked_example():
    higher, tied = np.array([0, 0, 3, 20], np.uint16), np.array([0, 3, 4, 0], np.uint16)
    assert foscttm(higher, tied, 21).tolist() == [0, 0.075, 0.25, 1]
    assert recall_at(higher, tied, 5).tolist() == [1, 1, 0.4, 0]
    assert summarise(higher, tied, 21) == pytest.approx(
        {
            "queries": 4,
            "foscttm": 0.33125,
            "recall_at_1": 0.3125,
            "recall_at_5": 0.6,
            "recall_at_10": 0.75,
            "mean_rank": 7.625,
            "median_rank": 4.25,
        }
    )


def test_an_empty_stratum_shows_as_empty():
    summary = summarise([], [], 10)
    assert summary.pop("queries") == 0
    assert list(summary.values()) == [None] * 6


def test_metrics_need_neither_torch_nor_numba():
    code = "import sys, controlarm.retrieval.metrics; sys.exit('torch' in sys.modules or 'numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path!r}; {code}"], check=True)


def related(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 7))
    return x + 5, x @ random.normal(size=(7, 11)) + random.normal(size=(rows, 11))


@pytest.mark.parametrize("rows", [5, 40, 1100])
def test_cka_equals_the_definition(rows):
    def hsic(a, b):
        k, m = (side @ side.T * (1 - np.eye(rows)) for side in (a, b))
        return (k * m).sum() + k.sum() * m.sum() / ((rows - 1) * (rows - 2)) - 2 * k.sum(0) @ m.sum(0) / (rows - 2)

    x, y = related(rows)
    expected = hsic(x, y) / np.sqrt(hsic(x, x) * hsic(y, y))
    assert linear_cka(x, y) == pytest.approx(expected, rel=1e-8)
    assert linear_cka(x.astype(np.float32), y.astype(np.float32)) == pytest.approx(expected, rel=1e-4)
    assert np.isnan(linear_cka(np.ones_like(x), y))


def test_mutual_knn_equals_a_loop():
    def neighbours(side):
        unit = side / np.linalg.norm(side, axis=1, keepdims=True)
        return [set(np.argsort(-unit @ row)[1:11]) for row in unit]

    x, y = related(1100)
    expected = np.mean([len(a & b) / 10 for a, b in zip(neighbours(x), neighbours(y), strict=True)])
    assert mutual_knn(x, y) == pytest.approx(expected)


@pytest.mark.parametrize("measure", [linear_cka, mutual_knn])
def test_unpaired_or_too_few_rows_are_refused(measure):
    x, y = related(30)
    for a, b in ((x, y[1:]), (x[:3], y[:3])):
        with pytest.raises(UserError, match="paired rows"):
            measure(a, b)
