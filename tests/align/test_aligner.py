import json

import numpy as np
import pytest
import torch

from controlarm.align import Alignment, WassersteinProcrustes, polar_factor, prepare
from controlarm.align.polar import newton_schulz
from controlarm.arrays.rows import choose_device
from controlarm.errors import UserError
from controlarm.retrieval import rank_partners
from controlarm.retrieval.metrics import foscttm

SMALL = {"clusters": 6, "restarts": 3, "batch_size": 200, "iterations": 4}


def world(x_rows=500, y_rows=330, x_width=12, y_width=12, noise=0.25):
    """Unpaired training rows and paired test rows: two rotations of one mixture."""
    random = np.random.default_rng(0)
    centers = random.normal(size=(6, 8)) * np.linspace(2, 0.5, 8)
    to_x, to_y = (np.linalg.qr(random.normal(size=(width, 8)))[0].T for width in (x_width, y_width))
    x, y, test = (centers[np.arange(n) % 6] + noise * random.normal(size=(n, 8)) for n in (x_rows, y_rows, 120))
    return x @ to_x + 3, y @ to_y - 1, test @ to_x + 3, test @ to_y - 1


def test_foscttm_is_far_below_chance_with_unequal_widths():
    x, y, test_x, test_y = world(y_width=20)
    aligner = WassersteinProcrustes(**SMALL).fit(x, y)
    queries, gallery = aligner.transform(test_x), aligner.alignment.normalise_y(test_y)
    ranks = rank_partners(queries, gallery, np.arange(120))
    assert foscttm(ranks.higher, ranks.tied, 120).mean() < 0.08
    assert torch.allclose(aligner.similarity(test_x, test_y).cpu(), queries.cpu() @ gallery.T, atol=1e-5)
    assert np.allclose(aligner.alignment.map @ aligner.alignment.map.T, np.eye(12), atol=1e-5)


def test_record_gives_the_sizes_used():
    x, y, *_ = world()
    record = json.loads(json.dumps(WassersteinProcrustes(**SMALL).fit(x, y).record))
    assert record["read_out_blocks"] == [[200, 200], [200, 130]]
    assert record["refinement_steps"] == 4
    record = WassersteinProcrustes(**SMALL).fit(x, y[:150]).record
    assert (record["x_batch_size"], record["y_batch_size"], record["read_out_blocks"]) == (200, 150, [[200, 150]])


def test_a_shared_side_changes_no_byte():
    x, y, *_ = world()
    side = prepare(x, "auto")
    for seed, arm in ((0, y), (0, y[:150]), (1, y)):
        shared, alone = (WassersteinProcrustes(**SMALL, seed=seed).fit(rows, arm) for rows in (side, x))
        assert shared.alignment.map.tobytes() == alone.alignment.map.tobytes()
    assert len(side.centers) == 2


def test_threads_repeat_their_bytes_and_are_given_back():
    x, y, *_ = world(1300, 1200, 130, 130, noise=1)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        first, second = (WassersteinProcrustes(6, 3, 1100, 2).fit(x, y).alignment.map for _ in range(2))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
    assert first.tobytes() == second.tobytes()


def test_draws_of_x_do_not_depend_on_y(monkeypatch):
    from controlarm.align import aligner

    x, y, *_ = world()
    seen, real = [], aligner.matched_covariance
    monkeypatch.setattr(aligner, "matched_covariance", lambda *a: seen.append(a[1].tolist()) or real(*a))
    WassersteinProcrustes(**SMALL).fit(x, y)
    WassersteinProcrustes(**SMALL).fit(x, y[:150])
    assert len(seen) == 11
    assert [seen[0], *seen[2:6]] == seen[6:]


def test_stopping_at_a_fixed_point_changes_nothing():
    x, y, *_ = world(150, 140, 8, 8)
    aligner = WassersteinProcrustes(**SMALL | {"iterations": 100}).fit(x, y)
    steps = aligner.record["refinement_steps"]
    assert steps < 100
    earlier = WassersteinProcrustes(**SMALL | {"iterations": steps - 1}).fit(x, y)
    assert earlier.alignment.map.tobytes() == aligner.alignment.map.tobytes()


@pytest.mark.parametrize("pairs", [None, [[0, 0], [7, 1]]])
def test_turning_the_axes_changes_no_map(monkeypatch, pairs):
    from controlarm.align import aligner

    x, y, *_ = world(x_width=8, y_width=8)
    settings = SMALL | {"iterations": 6, "device": "cpu"}
    plain = WassersteinProcrustes(**settings).fit(x, y, pairs).alignment.map
    monkeypatch.setattr(aligner, "LEAST_SCORES", 0)
    monkeypatch.setattr(aligner, "worth_quantising", lambda a, b: True)
    turned = WassersteinProcrustes(**settings).fit(x, y, pairs).alignment.map
    assert 0 < np.abs(turned - plain).max() < 1e-4


def test_published_solvers_plug_into_the_same_aligner():
    pytest.importorskip("pylibmgm")
    x, y, *_ = world(x_width=8, y_width=8, noise=0.1)  # so tight that any k-means finds the same clusters
    fast, slow = (WassersteinProcrustes(**SMALL, solvers=s).fit(x, y).alignment.map for s in ("fast", "published"))
    assert np.allclose(fast, slow, atol=1e-3)


def test_identical_rows_fit_and_stay_identical():
    x, y, *_ = world(y_width=37)
    aligner = WassersteinProcrustes(**SMALL).fit(np.ones_like(x), y[np.arange(300) % 3])
    stored = Alignment(aligner.alignment.map, aligner.alignment.x_mean, aligner.alignment.y_mean)
    assert np.isfinite(stored.map).all()
    assert len(stored.normalise_y(y[np.arange(999) % 7]).unique(dim=0)) == 7


@pytest.mark.parametrize("shape", [(30, 30), (40, 9), (9, 40), (1, 1)])
@pytest.mark.parametrize("decades", [0, 4, 7, 30])
def test_polar_factor_is_orthogonal_and_optimal_at_any_rank(shape, decades):
    left, values, right = np.linalg.svd(np.random.default_rng(1).normal(size=shape), full_matrices=False)
    values = np.logspace(0, -decades, len(values))
    matrix = left * values @ right
    factor = polar_factor(torch.from_numpy(matrix).to(choose_device("auto"))).cpu().numpy()
    assert np.allclose(np.linalg.svd(factor, compute_uv=False), 1, atol=1e-6)
    assert np.isclose((factor * matrix).sum(), values.sum(), rtol=1e-7)
    if decades <= 7:
        assert np.allclose(factor, left @ right, atol=1e-5)
        assert np.allclose(newton_schulz(torch.from_numpy(matrix)), left @ right, atol=1e-7)


@pytest.mark.parametrize("dead", [1, 2, 39])
def test_the_iteration_takes_dead_dimensions_in_its_stride(dead):
    matrix = torch.from_numpy(np.random.default_rng(2).normal(size=(40, 40))).float()
    matrix[:, :dead] *= 1e-33
    factor = newton_schulz(matrix)
    assert np.allclose(factor.T @ factor, np.eye(40), atol=1e-9)
    assert np.isclose((factor * matrix).sum(), torch.linalg.svdvals(matrix.double()).sum(), rtol=1e-8)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("rank", [0, 1, 509])
def test_a_large_singular_matrix_has_an_orthogonal_factor(monkeypatch, threads, rank):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    matrix = np.random.default_rng(3).standard_normal((512, 512), np.float32) * (np.arange(512) < rank)
    factor = polar_factor(matrix).double().numpy()
    assert np.allclose(factor.T @ factor, np.eye(512), atol=1e-5)
    assert np.isclose((factor * matrix).sum(), np.linalg.norm(matrix, "nuc"), rtol=1e-5)


def test_a_large_polar_factor():
    random = np.random.default_rng(3)
    rotation = np.linalg.qr(random.normal(size=(520, 512)))[0]
    assert np.allclose(polar_factor((rotation * random.uniform(0.1, 1, 512)).astype("f4")), rotation, atol=1e-5)


def test_a_zero_matrix_is_left_to_the_svd():
    assert newton_schulz(torch.zeros(3, 3)) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: WassersteinProcrustes(clusters=0), "clusters must be"),
        (lambda x: WassersteinProcrustes(iterations=1.5), "iterations must be"),
        (lambda x: WassersteinProcrustes(solvers="quick"), "solvers must be"),
        (lambda x: WassersteinProcrustes(device="gpu"), "Unknown device"),
        (lambda x: WassersteinProcrustes(device="cuda:99"), "finds no device"),
        (lambda x: WassersteinProcrustes().transform(x), "call fit"),
        (lambda x: WassersteinProcrustes().fit(x, x[:29]), "y has 29"),
        (lambda x: WassersteinProcrustes().fit(x, x[:0]), "at least one row"),
        (lambda x: WassersteinProcrustes().fit(np.vstack([x, x * np.nan]), x), "Row 500 of x"),
        (lambda x: WassersteinProcrustes(**SMALL).fit(x, x).transform(x[:, :5]), "5 wide"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(UserError, match=message):
        call(world()[0])


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1, 1e9), (1e-50, 0), (1e50, 0)])
def test_float64_rows_lose_no_digits_to_an_offset_or_a_scale(scale, offset):
    rows = np.random.default_rng(0).normal(size=(50, 4))
    centred = rows - rows.mean(axis=0)
    expected, moved = centred / np.linalg.norm(centred, axis=1, keepdims=True), rows * scale + offset
    assert np.allclose(prepare(moved).rows, expected, rtol=0, atol=1e-6)
    alignment = WassersteinProcrustes(2, 1, 50, 1, device="cpu").fit(rows, moved).alignment
    assert np.allclose(alignment.normalise_y(moved), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_rows_centre_to_zero(dtype):
    assert not prepare(np.full((1000, 4), 0.1, dtype)).rows.any()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_rows_whose_squares_leave_float64_are_refused(scale):
    with pytest.raises(UserError, match="scale it to between"):
        prepare(np.eye(3) * scale)
