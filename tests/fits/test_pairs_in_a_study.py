import json
from dataclasses import replace

import numpy as np
import pytest

from controlarm.align import MultistartProcrustes
from controlarm.align.multistart import aligner
from controlarm.errors import UserError
from controlarm.fits.job import run_fit
from controlarm.fits.method import load_method
from controlarm.jobs.job import Context
from controlarm.masks.derive import Population
from controlarm.masks.select import Caps, select
from tests.align.test_multistart import BRIEF
from tests.fits.test_fit import ARRAYS, TASK
from tests.identities import identity_with
from tests.study import REPOSITORY
from tests.tasks import paper_task

X = ["alone", *(f"x{n}" for n in range(20))]
Y = ["v0", "v1", "x3", *(f"x{n}" for n in range(9, -1, -1)), *(f"y{n}" for n in range(20))]


def selection_with(pairs, x=X, variants=("original", "validation_clean", "fully_dedup")):
    identity = identity_with(x, Y, [f"v{n}" for n in range(5)])
    masks = [Population(identity).derive(name) for name in variants]
    return select(identity, masks, Caps(train=None, queries=None, subset_seed=0, pairs=pairs))


def test_pairs_share_a_source_outside_the_validation_set():
    pairs = selection_with(10).rows["pairs"]
    assert [X[x] for x, _ in pairs] == [Y[y] for _, y in pairs] == [f"x{n}" for n in range(10)]
    assert "pairs" not in selection_with(0).rows
    with pytest.raises(UserError, match="only 10 sources"):
        selection_with(11, ["v0", *X], ["original"])


def test_a_mask_removes_the_pairs_of_its_rows_and_the_rest_keep_their_partners():
    rows = selection_with(6).rows

    def kept(y_rows):
        task = replace(paper_task(range(1, 21), y_rows), pairs=rows["pairs"])
        places = [] if task.kept_pairs is None else task.kept_pairs
        return [(X[task.x_rows[x]], Y[task.y_rows[y]]) for x, y in places]

    everything = kept(rows["original"])
    assert len(everything) == 6
    assert all(x == y for x, y in everything)
    assert kept(rows["validation_clean"]) == everything
    assert kept(np.delete(rows["original"], rows["pairs"][0, 1])) == everything[1:]
    assert kept(rows["fully_dedup"]) == []


def test_only_pairs_that_a_fit_keeps_change_its_key_and_outcome():
    def ids(pairs):
        task = replace(TASK, pairs=pairs and np.array(pairs, np.int32))
        return task.key([], ""), task.outcome_id([])

    assert ids(None) == ids([[60, 1]])
    assert not {*ids(None)} & {*ids([[60, 2]])}


def test_both_aligners_get_the_pairs_and_multistart_stores_its_confidence(monkeypatch):
    monkeypatch.setattr(aligner, "MultistartProcrustes", lambda *given: MultistartProcrustes(*given, plan=BRIEF))
    task = replace(TASK, pairs=np.array([[60, 2], [61, 3], [62, 4]], np.int32))
    for method in task.method, load_method("multistart", {}, REPOSITORY):
        files = run_fit(Context(ARRAYS, "cpu"), replace(task, method=method))
        notes = json.loads(files["fit.json"])["notes"]
        assert notes["known_pairs"] == 2
        assert {"map.npz", "ranks.npz"} <= files.keys()
    assert 0 < notes["confidence"] <= 1
