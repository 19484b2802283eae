import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from controlarm.embeddings.reduction import reduce_items
from controlarm.fits.checks import SELF_CHECK, self_checks
from controlarm.fits.job import run_fit
from controlarm.jobs.job import Context, Outcome
from controlarm.sources.roles import ROLES
from controlarm.sources.world import World, draw_embeddings
from tests.tasks import paper, paper_task

WORLD = World(images=700, texts=600, validation=300)
ARRAYS = {role: reduce_items(torch.from_numpy(draw_embeddings(WORLD, role)), role).numpy() for role in ROLES}
ALIGNER = {"clusters": 10, "restarts": 3, "batch_size": 400, "iterations": 5}
TASK = paper_task(range(50, 700), range(0, 600, 2), 0, range(0, 300, 3), range(100), **ALIGNER)


def arrays_in(content):
    return dict(np.load(io.BytesIO(content)))


def test_a_fit_aligns_the_demo_world_and_stores_the_ranks_of_its_own_map():
    files = run_fit(Context(ARRAYS, "cpu"), TASK)
    fitted, ranks = arrays_in(files["map.npz"]), arrays_in(files["ranks.npz"])
    np.testing.assert_allclose(fitted["x_mean"], ARRAYS["train_x"][50:].mean(0), atol=1e-6)
    np.testing.assert_allclose(fitted["y_mean"], ARRAYS["train_y"][::2].mean(0), atol=1e-6)
    gallery = ARRAYS["validation_y"].astype(float) - fitted["y_mean"]
    gallery /= np.linalg.norm(gallery, axis=1, keepdims=True)
    scores = (ARRAYS["validation_x"][TASK.queries] - fitted["x_mean"]) @ fitted["map"] @ gallery.T
    above = scores > scores[np.arange(100), TASK.queries][:, None]
    assert ranks["higher"].tolist() == above.sum(1).tolist()
    assert ranks["clean_higher"].tolist() == above[:, :100].sum(1).tolist()
    assert ranks["higher"].mean() / 299 < 0.1


def test_work_shared_with_other_fits_changes_no_byte():
    context = Context(ARRAYS, "cpu")
    for other in (replace(TASK, x_rows=np.arange(500)), replace(TASK, y_rows=np.arange(600)), replace(TASK, seed=1)):
        run_fit(context, other)
    shared, alone = run_fit(context, TASK), run_fit(Context(ARRAYS, "cpu"), replace(TASK, self_check=True))
    assert all(shared[name] == alone[name] for name in ("map.npz", "ranks.npz", "fit.json"))
    assert json.loads(alone["permuted.json"]) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(
    ("solvers", "map_", "permuted", "passed"),
    [
        ("fast", "m", 0.51, {"repeated fit": True, "permuted targets": True}),
        ("fast", "other", 0.4, {"repeated fit": False, "permuted targets": False}),
        ("published", "other", 0.51, {"permuted targets": True}),
        ("published", "m", 0.4, {"permuted targets": False}),
    ],
)
def test_the_pilots_checks_can_fail_and_published_solvers_need_not_repeat(tmp_path, solvers, map_, permuted, passed):
    task = replace(TASK, method=paper(**ALIGNER, solvers=solvers), queries=np.arange(2000))
    tasks, outcomes = {"first": task, SELF_CHECK + "first": replace(task, self_check=True)}, []
    for name, files in {"first": ("m", "r", 0), "again": (map_, "r", permuted)}.items():
        (tmp_path / name).mkdir()
        for file, content in zip(("map.npz", "ranks.npz", "permuted.json"), files, strict=True):
            (tmp_path / name / file).write_text(str(content))
        outcomes.append(Outcome(name, "key", tmp_path / name, None, "", False, {}))
    assert {
        check["name"]: check["passed"] for check in self_checks(tasks, dict(zip(tasks, outcomes, strict=True)))
    } == passed
    crashed = replace(outcomes[1], folder=None, error="no memory")
    assert [check["passed"] for check in self_checks(tasks, dict(zip(tasks, [outcomes[0], crashed], strict=True)))] == [
        False
    ]
