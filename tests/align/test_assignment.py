import itertools
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from controlarm.align import assign, assignment, opening, prepare, rounds, screening
from controlarm.align.auction import SPARE
from controlarm.align.balancing import balanced_prices
from controlarm.align.bounds import add_tails, stored_scores
from controlarm.align.guess import cold_guess
from controlarm.align.scores import screened_scores
from controlarm.align.sinkhorn import sinkhorn_prices
from controlarm.arrays.rows import moderate
from controlarm.errors import UserError

KINDS = {
    "plain": lambda rows, random: rows,
    "rank one": lambda rows, random: rows[:, :1] * np.ones(rows.shape[1]),
    "rank two": lambda rows, random: rows * (np.arange(rows.shape[1]) < 2),
    "few distinct rows": lambda rows, random: rows[random.integers(min(4, len(rows)), size=len(rows))],
    "half identical": lambda rows, random: np.where(random.random((len(rows), 1)) < 0.5, rows[0], rows),
    "nearly identical": lambda rows, random: rows[0] + 1e-4 * rows,
    "all equal": lambda rows, random: np.ones_like(rows),
    "zero": lambda rows, random: np.zeros_like(rows),
    "mostly zero": lambda rows, random: rows * (random.random((len(rows), 1)) < 0.05),
    "whole numbers": lambda rows, random: rows.round(),
    "offset": lambda rows, random: rows + 1000,
    "huge": lambda rows, random: rows * 1e30,
    "tiny": lambda rows, random: rows * 1e-30,
    "mixed lengths": lambda rows, random: rows * 10 ** random.uniform(-4, 4, (len(rows), 1)),
}


def screen_of(rows, columns, guess=None, count=0, tails=False):
    return screening.Screen(screening._main_directions(rows, columns, min(count, rows.shape[1])).numpy(), tails)


@pytest.fixture(params=["float32", "screened", "split", "tails", "device"])
def route(request, monkeypatch):
    """Each way to open an auction, whatever the sizes. Without a GPU, the device's way runs on the CPU."""
    screen = request.param in ("screened", "split", "tails")
    monkeypatch.setattr(assignment, "worth_quantising", lambda a, b: screen and a.itemsize == 4 and a.shape[1] > 1)
    options = {"count": 3 * (request.param == "split"), "tails": request.param == "tails"}
    monkeypatch.setattr(assignment, "choose_screen", partial(screen_of, **options))
    if request.param == "device":
        if torch.cuda.is_available():
            return lambda rows: torch.from_numpy(rows).cuda()
        monkeypatch.setattr(torch.Tensor, "is_cuda", property(lambda rows: True))
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
        monkeypatch.setattr(assignment.Matcher, "_host_matrix", lambda _, a, b: (a @ b.T).numpy() * np.nan)
    return torch.from_numpy


def assert_optimal(queries, keys, pairs, tolerance=1e-6):
    rows, columns = pairs
    assert len(rows) == len(set(columns)) == min(len(queries), len(keys))
    assert (np.diff(rows) > 0).all()
    assert min(rows.min(), columns.min()) >= 0
    queries, keys = queries.astype(float), keys.astype(float)
    scores = queries @ keys.T
    best = linear_sum_assignment(scores, maximize=True)
    size = (np.abs(queries[best[0]]) * np.abs(keys[best[1]])).sum()
    assert scores[best].sum() - scores[rows, columns].sum() <= tolerance * size


def test_the_total_is_scipys_on_every_kind_of_input(route):
    @settings(max_examples=20)
    @given(*[st.integers(1, 120)] * 2, st.integers(1, 20), st.booleans(), st.integers(0, 999))
    def check(n, m, width, square, seed):
        random = np.random.default_rng(seed)
        for kind in KINDS:
            kinds = random.permutation([kind, random.choice(list(KINDS))])
            sides = zip(kinds, (n, n if square else m), strict=True)
            dtype = np.float64 if seed % 4 == 3 else np.float32
            queries, keys = (KINDS[k](random.normal(size=(rows, width)), random).astype(dtype) for k, rows in sides)
            assert_optimal(queries, keys, assign(route(queries), route(keys)), 1e-12 if seed % 4 == 3 else 1e-6)

    check()


def assign_scores(route, scores):
    """The matching of exactly these scores."""
    return assign(route(scores), route(np.eye(scores.shape[1], dtype=scores.dtype)))


@pytest.mark.parametrize("shape", [(60, 60), (45, 60), (60, 45)])
@pytest.mark.parametrize(("dtype", "costs"), [("f4", (1e6, 1e9, 3e38)), ("f8", (1e9, 1e18, 1.7e308))])
def test_pairs_forbidden_by_a_large_cost_leave_the_rest_optimal(route, shape, dtype, costs):
    random = np.random.default_rng(8)
    for large, share in itertools.product(costs, (0.3, 0.7)):
        cost = np.where(random.random(shape) < share, np.inf, random.random(shape)).astype(dtype)
        assert np.array_equal(assign_scores(route, -cost.clip(max=large)), linear_sum_assignment(cost))


def test_no_dynamic_range_hides_a_better_matching(route):
    """Against every matching in exact arithmetic, since SciPy rounds here too."""

    @settings(max_examples=60)
    @given(st.integers(1, 5), st.integers(1, 5), st.sampled_from(["f4", "f8"]), st.integers(0, 9999))
    def check(n, m, dtype, seed):
        random = np.random.default_rng(seed)
        sizes = 10.0 ** random.uniform(-1, 1, 3) * 10.0 ** (random.uniform(-1, 1, 3) * (18 if dtype == "f4" else 140))
        scores = (random.choice(sizes, (n, m)) * random.integers(-2, 3, (n, m))).astype(dtype)
        exact = np.array([[Fraction(float(score)) for score in line] for line in scores])
        short = exact if n <= m else exact.T
        best = max(
            sum(short[range(len(short)), order]) for order in itertools.permutations(range(max(n, m)), min(n, m))
        )
        found = exact[assign_scores(route, scores)]
        typical = np.median([abs(score) for score in found if score] or [0])
        assert best - sum(found) <= typical * 2.0**-23

    check()


@pytest.mark.parametrize("shape", [(600, 600), (600, 590), (380, 600), (700, 70)])
@pytest.mark.parametrize("offset", [0, 1000])
def test_the_pairs_are_scipys_where_the_optimum_is_unique(route, shape, offset):
    random = np.random.default_rng(1)
    queries, keys = (random.normal(size=(rows, 24)).astype(np.float32) for rows in shape)
    queries += offset * (shape[0] >= shape[1])
    keys += offset * (shape[0] <= shape[1])
    expected = linear_sum_assignment(queries.astype(float) @ keys.astype(float).T, maximize=True)
    assert np.array_equal(assign(route(queries), route(keys)), expected)


@pytest.mark.parametrize("kind", ["rank one", "half identical", "few distinct rows", "all equal"])
def test_hard_inputs_with_more_columns_than_lanes(route, kind):
    random = np.random.default_rng(2)
    queries, keys = (KINDS[kind](random.normal(size=(n, 8)), random).astype(np.float32) for n in (320, 600))
    assert_optimal(queries, keys, assign(route(queries), route(keys)))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_input_at_a_size_that_has_a_trial_and_balanced_prices(route, kind):
    random = np.random.default_rng(9)
    for shape, dtype in ((1030, 1030), "f4"), ((1300, 1025), "f4"), ((1024, 1100), "f8"):
        queries, keys = (KINDS[kind](random.normal(size=(n, 12)), random).astype(dtype) for n in shape)
        assert_optimal(queries, keys, assign(route(queries), route(keys)), 1e-12 if dtype == "f8" else 1e-6)


@pytest.mark.parametrize("shape", [(1030, 1030), (1100, 1030), (1030, 1100)])
def test_large_runs_of_assignments_have_scipys_pairs(route, shape):
    random = np.random.default_rng(10)
    lengths = np.linspace(1, 0.2, 40, dtype=np.float32)
    bank, match = random.standard_normal((1200, 40), np.float32) * lengths, assignment.Matcher(1200)
    for _ in range(2):
        queries, ids = (
            random.standard_normal((shape[0], 40), np.float32) * lengths,
            random.permutation(1200)[: shape[1]],
        )
        expected = linear_sum_assignment(queries.astype(float) @ bank[ids].astype(float).T, maximize=True)
        assert np.array_equal(match(route(queries), route(bank[ids]), ids), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_no_column_outside_a_shortlist_beats_its_bound(kind):
    random = np.random.default_rng(11)
    matrix = moderate(torch.from_numpy(KINDS[kind](random.normal(size=(1024, 1500)), random))).numpy()
    opened = opening.open_on_host(stored_scores(matrix), matrix[0] * random.random(1500), warm=True)
    values = matrix - np.maximum(opened.market.prices, opened.market.floor)
    for row, size in enumerate(opened.lists.size):
        values[row, opened.lists.columns[row, :size]] = -np.inf
    assert (values.max(axis=1) <= opened.lists.bound).all()


@pytest.mark.parametrize("rows", [1200, 1100])
def test_balancing_brings_prices_closer_to_the_final_ones(rows):
    random = np.random.default_rng(12)
    scores = stored_scores(random.normal(size=(rows, 64)) @ random.normal(size=(64, 1200)))
    rounds.run_auction(solved := opening.open_on_host(scores, np.zeros(1200), warm=False))
    final = np.maximum(solved.market.prices, solved.market.floor)
    noisy = final + random.normal(0, 3, 1200)
    assert np.std(balanced_prices(scores, noisy, 26) - final) < np.std(noisy - final) / 2


@pytest.mark.parametrize("shape", [(150, 150), (150, 100), (100, 150)])
def test_remembered_prices_never_change_the_optimum(route, shape):
    random = np.random.default_rng(3)
    bank, match = random.normal(size=(200, 16)).astype(np.float32), assignment.Matcher(200)
    for scale in (1, 1, 1, 1e-3, 1e3):
        queries, ids = (
            scale * random.normal(size=(shape[0], 16)).astype(np.float32),
            random.permutation(200)[: shape[1]],
        )
        assert_optimal(queries, bank[ids], match(route(queries), route(bank[ids]), ids))


@pytest.mark.parametrize("kind", ["plain", "mixed lengths", "whole numbers", "mostly zero", "offset", "all equal"])
@pytest.mark.parametrize("width", [2, 131])
@pytest.mark.parametrize(("count", "tails"), [(0, False), (16, False), (0, True)])
def test_screened_scores_are_upper_bounds_at_each_stage(kind, width, count, tails):
    random = np.random.default_rng(4)
    a, b = (torch.from_numpy(KINDS[kind](random.normal(size=(90, width)), random)).float() for _ in range(2))
    scores, _ = screened_scores(a, b, screen_of(a, b, None, count, tails), np.empty((90, 90), np.int16))
    truth = np.maximum((a.double() @ b.double().T).numpy(), (a @ b.T).numpy())
    for _ in range(3):
        excess = scores.matrix * scores.unit[:, None] - truth
        assert (excess >= 0).all()
        for row in range(90 * tails):
            add_tails(scores, row, np.arange(90, dtype=np.int32))
    lengths = b.norm(dim=1).numpy()
    assert (excess <= np.outer(a.norm(dim=1).numpy(), 0.04 * lengths + 0.0004 * lengths.max()) + 1e-12).all()


@pytest.mark.parametrize("columns", [3, 4])
def test_the_proof_accepts_exactly_the_optimal_matchings(columns):
    for matrix in np.random.default_rng(5).integers(4, size=(8, 3, columns)).astype(np.float32):
        best = matrix[linear_sum_assignment(matrix, maximize=True)].sum()
        for chosen in map(list, itertools.permutations(range(columns), 3)):
            market = opening.new_market(np.zeros(columns), 3)
            market.owner[:], market.column[:] = SPARE, chosen
            market.owner[chosen] = range(3)
            assert rounds._proves_optimal(matrix, market, 1e-9) == (matrix[range(3), chosen].sum() == best)


def chosen(rows, columns):
    return screening.choose_screen(rows, columns, cold_guess(rows, columns))


def test_rows_that_crowd_into_a_few_directions_have_them_taken_out():
    noise = torch.from_numpy(np.random.default_rng(6).normal(size=(2, 3000, 128))).float()
    crowded = torch.nn.functional.normalize(noise * torch.tensor([1] * 2 + [0.01] * 126), dim=2)
    assert [len(chosen(*rows).basis) for rows in (noise, crowded)] == [0, 16]
    assert chosen(*torch.ones_like(noise)) is None


def test_tails_are_skipped_once_the_axes_make_them_short():
    random = np.random.default_rng(6)
    rotation = np.linalg.qr(random.normal(size=(128, 128)))[0]
    sides = torch.from_numpy(random.normal(size=(2, 3000, 128)) * np.geomspace(1, 0.02, 128) @ rotation).float()
    axes = screening.short_tailed_axes(sides[0])
    assert torch.allclose(axes @ axes.T, torch.eye(128), atol=1e-6)
    assert [chosen(*rows).tails for rows in (sides, sides @ axes.T)] == [False, True]


def test_many_identical_columns_stay_screened(monkeypatch):
    monkeypatch.setattr(assignment, "worth_quantising", lambda a, b: True)
    monkeypatch.setattr(assignment, "choose_screen", screen_of)
    monkeypatch.setattr(rounds, "RESCORES_PER_ROW", 1000)  # which a row that cannot tell them apart would use up
    queries, keys = np.random.default_rng(6).standard_normal((2, 1100, 64), np.float32)
    queries[:100] = queries[0]
    match = assignment.Matcher(1100)
    assert_optimal(queries, keys, match(torch.from_numpy(queries), torch.from_numpy(keys), np.arange(1100)))
    assert match._calls_without_screening <= 0


def test_screening_gives_way_to_float32_when_scores_crowd(monkeypatch):
    monkeypatch.setattr(assignment, "worth_quantising", lambda a, b: True)
    monkeypatch.setattr(assignment, "choose_screen", screen_of)
    random = np.random.default_rng(6)
    queries, keys = (KINDS["nearly identical"](random.normal(size=(200, 8)), random).astype(np.float32) for _ in "qk")
    match = assignment.Matcher(200)
    assert_optimal(queries, keys, match(torch.from_numpy(queries), torch.from_numpy(keys), np.arange(200)))
    assert match._calls_without_screening > 0


@pytest.mark.parametrize("autocast", [False, True])
def test_sinkhorn_prices_balance_clusters_of_unequal_sizes(autocast):
    random = np.random.default_rng(7)
    centers = random.normal(size=(4, 16))
    shares = [0.4, 0.3, 0.2, 0.1], [0.25] * 4
    a, b = (centers[random.choice(4, 300, p=share)] + 0.5 * random.normal(size=(300, 16)) for share in shares)
    scores = torch.from_numpy(a @ b.T).float()
    with torch.autocast("cpu", enabled=autocast):
        prices = sinkhorn_prices(scores, torch.zeros(300), list(torch.tensor([3, 1, 0.3])))
    assert (((scores - prices) / 0.3).softmax(dim=1).sum(dim=0) - 1).abs().mean() < 0.01


def test_real_embeddings(real_data):
    x, y = (prepare(torch.load(real_data / "flickr8k" / f"{name}.pt")).host_rows for name in ("dinov2", "mpnet"))
    queries, keys = x[:1200] @ (x[3000:].T @ y[3000:]), y[1200:2350]
    assert_optimal(queries, keys, assign(queries, keys), 1e-8)


def test_too_many_scores_are_refused():
    with pytest.raises(UserError, match="match in batches"):
        assign(np.ones((70_000, 1)), np.ones((70_000, 1)))
