import json

import numpy as np
import pytest
import torch
from scipy.linalg import polar
from scipy.special import logsumexp

from controlarm.align import MultistartProcrustes, prepare
from controlarm.align.multistart.orthogonal import orthogonalised
from controlarm.align.multistart.plan import PLAIN, Heat, Pass, Plan, Starts
from controlarm.align.multistart.soft import Course
from controlarm.align.multistart.views import Components, Points, Sides, View, principal_axes, quantise
from controlarm.errors import UserError

FOCUSED = View(12, 0.5, focus=1)
STARTS = Starts((FOCUSED,), View(16, 0), 300, 10, clusterings=3, pairings=3, tabu_searches=(8,), modes=7, neighbours=3)
BRIEF = Plan(
    searches=((STARTS, Heat(FOCUSED, 48, 1, 4, 6)),) * 3,
    finals=(Heat(PLAIN, 64, 1, 4, 6), Heat(FOCUSED, 64, 1, 4, 6)),
    judging=(Pass(View(16, 0.1), 200),) * 2,
    widening=(Pass(View(32, 0.1), 200),) * 3,
    sample=400,
)
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


def world(x_rows=600, y_rows=450, x_width=20, y_width=14, spread=0.3, seed=0):
    """Unpaired training rows and paired test rows: two rotations of one mixture. A large `spread` merges its parts."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(10, 8)) * np.linspace(2, 0.5, 8)
    to_x, to_y = (np.linalg.qr(random.normal(size=(width, 8)))[0].T for width in (x_width, y_width))
    x, y, test = (centres[np.arange(n) % 10] + spread * random.normal(size=(n, 8)) for n in (x_rows, y_rows, 200))
    return x @ to_x + 3, y @ to_y - 1, test @ to_x + 3, test @ to_y - 1


def foscttm(aligner, x, y):
    scores = aligner.similarity(x, y)
    return float((scores > scores.diag()[:, None]).float().mean())


def brief(seed=0, device="cpu"):
    return MultistartProcrustes(seed, device, plan=BRIEF)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("x_width", "y_width"), [(20, 14), (8, 300)])
def test_it_finds_the_rotation_and_is_confident(device, x_width, y_width):
    x, y, *test = world(x_width=x_width, y_width=y_width)
    aligner = brief(device=device).fit(x, y)
    assert foscttm(aligner, *test) < 0.01
    assert aligner.confidence == json.loads(json.dumps(aligner.record))["confidence"] > 0.9
    values = np.linalg.svd(aligner.alignment.map, compute_uv=False)
    np.testing.assert_allclose(values, np.ones(min(x_width, y_width)), atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_a_seed_repeats_byte_for_byte_whatever_the_form_of_the_rows(device):
    x, y, *_ = world()
    first, other = brief(device=device).fit(x, y), brief(1, device).fit(x, y)
    with torch.autocast(device):
        again = brief(device=device).fit(prepare(x, device), torch.tensor(y, requires_grad=True), pairs=[])
    assert (first.alignment.map.tobytes(), first.record) == (again.alignment.map.tobytes(), again.record)
    assert first.alignment.map.tobytes() != other.alignment.map.tobytes()


@pytest.mark.parametrize("device", DEVICES)
def test_a_world_without_structure_fails_with_little_confidence_and_pairs_rescue_it(device):
    x, y, test_x, test_y = world(spread=100)
    alone = brief(device=device).fit(x, y)
    assert foscttm(alone, test_x, test_y) > 0.25
    assert alone.confidence < 0.5
    pairs = np.column_stack([len(x) + np.arange(100), np.arange(100)])
    helped = brief(device=device).fit(np.vstack([x, test_x[:100]]), np.vstack([test_y[:100], y]), pairs)
    assert foscttm(helped, test_x[100:], test_y[100:]) < 0.01
    assert helped.record["known_pairs"] == 100


@pytest.mark.parametrize(("x_shape", "y_shape"), [((2, 1), (2, 1)), ((3, 40), (70, 2)), ((30, 400), (5, 400))])
@pytest.mark.parametrize("kind", ["random", "constant", "two values"])
def test_any_size_gives_a_finite_map(x_shape, y_shape, kind):
    x, y = (np.random.default_rng(0).normal(size=shape) for shape in (x_shape, y_shape))
    x = {"random": x, "constant": np.ones_like(x), "two values": x[np.arange(len(x)) % 2]}[kind]
    aligner = brief().fit(x, y)
    assert aligner.alignment.map.shape == (x_shape[1], y_shape[1])
    assert np.isfinite(aligner.alignment.map).all()
    assert 0 <= aligner.confidence <= 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: MultistartProcrustes(seed=-1), "seed must be"),
        (lambda x: MultistartProcrustes(device="tpu"), "Unknown device"),
        (lambda x: brief().confidence, "no map yet"),
        (lambda x: brief().fit(x[:1], x), "x has one row"),
        (lambda x: brief().fit(x, x * np.nan), "Row 0 of y"),
        (lambda x: brief().fit(x, x, [[0, 9]]), "row 9 of y"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(UserError, match=message):
        call(np.eye(4))


def test_the_quick_polar_factor_is_near_scipys():
    matrices = np.random.default_rng(0).normal(size=(5, 12, 12)) + 6 * np.eye(12)
    expected = np.stack([polar(matrix)[0] for matrix in matrices])
    np.testing.assert_allclose(orthogonalised(torch.tensor(matrices)), expected, atol=1e-3)


def test_the_soft_matching_is_the_entropic_transport_plan():
    random = np.random.default_rng(0)
    x, y, a, b = random.normal(size=(9, 3)), random.normal(size=(7, 3)), *map(random.dirichlet, ([5] * 9, [5] * 7))
    logs = x @ y.T / (0.5 * np.sqrt((a @ x**2) @ (b @ y**2)))
    for _ in range(300):
        logs += np.log(b) - logsumexp(logs, 0)
        logs += (np.log(a) - logsumexp(logs, 1))[:, None]
    points = (Points(*(torch.tensor(each).float() for each in side)) for side in ((x, a), (y, b)))
    found = Course(*points, torch.zeros(3, 3), 0.5).covariances(torch.eye(3)[None], 300)
    np.testing.assert_allclose(found[0], x.T @ np.exp(logs) @ y, atol=1e-4)


def test_principal_axes_and_centres_agree_with_their_definitions():
    random = np.random.default_rng(0)
    rows = torch.tensor(random.normal(size=(500, 100)) * 0.8 ** np.arange(100)).float()
    exact = np.linalg.svd(rows.numpy(), full_matrices=False)[2][:6]
    np.testing.assert_allclose(np.abs(principal_axes(rows, 6, random).numpy() @ exact.T), np.eye(6), atol=1e-3)
    centres = quantise(rows, 20)
    np.testing.assert_allclose(centres.weights @ centres.rows, rows.mean(0), atol=1e-5)


def test_a_map_carried_to_another_view_ranks_much_as_before():
    x, *_ = world(x_width=8)
    rows = prepare(x).rows
    rows = rows @ principal_axes(rows, 8, np.random.default_rng(0)).T
    flipped = [Components(each, np.empty(0, int), np.random.default_rng(0)) for each in (rows, -rows)]
    sides, ids = Sides(*flipped), np.arange(50)
    carried = sides.carried(-torch.eye(PLAIN.width)[None], PLAIN, FOCUSED)[0]
    torch.testing.assert_close(sides.x.seen(FOCUSED, ids) @ carried, sides.y.seen(FOCUSED, ids), atol=0.02, rtol=0)


@pytest.mark.slow
def test_the_defaults_align_flickr8k_without_pairs(real_data):
    x, y = (torch.load(real_data / "flickr8k" / name).float() for name in ("dinov2.pt", "mpnet.pt"))
    aligner = MultistartProcrustes().fit(x[:2000], y[2000:4000])
    assert foscttm(aligner, x[4000:], y[4000:]) < 0.2  # the paper's aligner scores about 0.38
