from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from controlarm.errors import UserError
from controlarm.fits import run
from controlarm.fits.stored import read_index
from controlarm.fits.task import Task
from controlarm.masks.cleaned import cleaned_rows, write_cleaned
from controlarm.masks.select import Caps
from controlarm.provenance.git import git
from controlarm.registry.attempts import record_run, require_success
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.roles import ROLES
from controlarm.sources.settings import Source
from controlarm.sources.world import World
from tests.tasks import paper

SOURCE = Source(name="demo", world=World(images=600, texts=1000, validation=300))
ALIGNER = {"clusters": 10, "restarts": 3, "batch_size": 400, "iterations": 5}
TAGS = {"study": "further", "source": "demo", "profile": "small"}


def test_cleaned_tasks_are_scored_and_a_failure_is_kept_and_retried(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONTROLARM_WORKERS", "1")
    monkeypatch.setattr(run, "code_hash", lambda *_: "code")
    for folder in ".dvc", "conf":
        Path(folder).mkdir()
    Path("conf/attempt.yaml").write_text("attempt: 0\n")
    git(tmp_path, "init")
    selection = write_cleaned(SOURCE, Caps(train=None, queries=100, subset_seed=0), Path("data"))
    audit = selection.masks[0].audits["selected"]
    assert audit["in_validation"] == audit["in_training"] == 0 < audit["train_y_rows"] < 1000
    for role, rows in zip(ROLES, (600, 1000, 300, 300), strict=True):
        write_embeddings(SOURCE, role, rows, Path("data", role))
    arrays = {role: Path("data", role, "rows.npy") for role in ROLES}
    good = Task(paper(**ALIGNER), 0, arrays, *cleaned_rows(selection))
    tasks = {"a/seed-0": good, "too few": replace(good, y_rows=np.arange(3, dtype=np.int32))}

    record_run(tmp_path, [], run.run_fits(tasks, Path("data/fits"), TAGS).failures, 0)
    fits = read_index(Path("data/fits")).fits
    fitted, queries = np.load("data/fits/a/seed-0/map.npz"), selection.queries["clean"]
    gallery = np.load(arrays["validation_y"]).astype(float) - fitted["y_mean"]
    gallery /= np.linalg.norm(gallery, axis=1, keepdims=True)
    scores = (np.load(arrays["validation_x"])[queries] - fitted["x_mean"]) @ fitted["map"] @ gallery.T
    above = scores > scores[np.arange(100), queries][:, None]
    np.testing.assert_allclose(fits["a/seed-0"].foscttm(selection), above.sum(1) / 299)
    assert "10 clusters" in fits["too few"].error
    assert Path("conf/attempt.yaml").read_text() == "attempt: 1\n"
    with pytest.raises(UserError, match="the first being too few"):
        require_success(tmp_path)
    monkeypatch.setenv("DVC_EXP_NAME", "kept")
    require_success(tmp_path)
