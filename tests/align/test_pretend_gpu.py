import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

from controlarm.align import MultistartProcrustes, WassersteinProcrustes, assign
from controlarm.retrieval import rank_partners
from controlarm.retrieval.metrics import foscttm
from controlarm.retrieval.similarity import linear_cka, mutual_knn
from tests.align.test_aligner import SMALL, world
from tests.pretend_gpu import PretendGpu

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="the other tests use the real GPU")


@pytest.fixture(autouse=True)
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    with PretendGpu():
        yield


def test_the_stand_in_refuses_what_cuda_refuses():
    there, here = torch.ones(3, device="cuda"), torch.ones(3)
    assert [t.is_cuda for t in (there * here[0], here.to(there), there.cpu(), there.sort().values)] == [1, 1, 0, 1]
    for mistake in (there.numpy, lambda: there + here, lambda: here[there.long()], lambda: np.asarray(there)):
        with pytest.raises((TypeError, RuntimeError)):
            mistake()


@pytest.mark.parametrize("pairs", [None, [[0, 0], [7, 1]]])
def test_the_papers_fit_has_the_map_of_the_cpu(pairs):
    x, y, *_ = world(x_width=8, y_width=8)
    here, there = (WassersteinProcrustes(**SMALL, device=d).fit(x, y, pairs).alignment.map for d in ("cpu", "cuda"))
    assert np.allclose(here, there, atol=1e-3)


@pytest.mark.parametrize(
    "aligner", [WassersteinProcrustes(**SMALL), pytest.param(MultistartProcrustes(), marks=pytest.mark.slow)]
)
def test_a_fit_and_its_ranks(aligner):
    x, y, test_x, test_y = world(y_width=20)
    aligner.device = "cuda"
    queries, gallery = aligner.fit(x, y).transform(test_x), aligner.alignment.normalise_y(test_y, "cuda")
    assert queries.is_cuda
    ranks = rank_partners(queries, gallery, np.arange(120))
    assert np.array_equal(ranks.higher, rank_partners(queries.cpu(), gallery.cpu(), np.arange(120)).higher)
    assert foscttm(ranks.higher, ranks.tied, 120).mean() < 0.08
    for likeness in linear_cka, mutual_knn:
        assert likeness(queries, gallery) == pytest.approx(likeness(queries.cpu(), gallery.cpu()))


@pytest.mark.parametrize(("shape", "width"), [((1100, 1100), 16), ((1100, 700), 16), ((300, 1100), 2)])
def test_assignments_are_scipys(shape, width):
    queries, keys = (np.random.default_rng(rows).standard_normal((rows, width), np.float32) for rows in shape)
    scores = queries.astype(float) @ keys[::-1].T
    pairs = assign(torch.from_numpy(queries).to("cuda"), keys[::-1])
    assert scores[pairs].sum() == pytest.approx(scores[linear_sum_assignment(scores, maximize=True)].sum(), rel=1e-7)
