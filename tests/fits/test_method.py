import io
import json
import sys

import numpy as np
import pytest

from controlarm.errors import UserError
from controlarm.fits.choice import Choice, methods_in_use
from controlarm.fits.job import run_fit
from controlarm.fits.method import load_method, load_methods
from controlarm.fits.task import Task
from controlarm.jobs.job import Context
from controlarm.settings import parse_settings
from tests.tasks import ARRAYS, paper_task

MEAN = """
from .shared import offset

HIGHER_IS_BETTER = True

def fit(train, scale: float = 1.0):
    train.notes["rows"] = len(train.x)
    return train.y.mean() * scale + offset()

def score(model, x, y, device):
    return -abs(y - model)
"""
NUMBERS = {role: np.arange(4.0) for role in ARRAYS}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    files = {
        "methods/mean.py": MEAN,
        "methods/shared.py": "from lab_tools import offset",
        "lab_tools.py": "def offset(): return 1",
        "methods/other.py": "def fit(train): return {}\ndef embed(model, x, y, device): return x[:1], y",
        "params.yaml": "profile: mine",
        "conf/profile/mine.yaml": "methods: [mean, other]",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    forget()
    yield tmp_path
    forget()


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] in ("methods", "lab_tools")]:
        del sys.modules[name]


def task_of(method):
    rows = np.array([0, 1, 2], np.int32)
    return Task(method, 0, ARRAYS, rows, rows, np.array([1, 3], np.int32), rows)


def test_a_method_of_a_labelled_set_stores_a_score_for_each_item(study):
    files = run_fit(Context(NUMBERS, "cpu"), task_of(load_method("mean", {"scale": 2}, study)))
    assert np.load(io.BytesIO(files["scores.npz"]))["score"].tolist() == [-2, 0]
    assert json.loads(files["fit.json"])["notes"] == {"rows": 3}


def test_what_a_method_imports_from_the_study_is_its_code_and_no_other_methods(study):
    def keys():
        return [task_of(load_method(name, {}, study)).key("abcd", "code") for name in ("mean", "other")]

    before, listed = keys(), methods_in_use(study, study)
    assert [*listed["mine"][0]["code"]] == ["lab_tools.py", "methods/mean.py", "methods/shared.py"]
    (study / "lab_tools.py").write_text("def offset(): return 2")
    assert [old == new for old, new in zip(before, keys(), strict=True)] == [False, True]
    assert methods_in_use(study, study) != listed


def test_two_methods_never_share_an_outcome_id(study):
    tasks = [task_of(load_method(name, {}, study)) for name in ("mean", "other")] + [
        paper_task(range(3), range(3), clusters=2)
    ]
    assert len({task.outcome_id("abcd") for task in tasks}) == 3


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ({"methods": ["maen"]}, "no method 'maen'.*paper.*mean"),
        ({"methods": ["shared"]}, "must define `fit`"),
        ({"methods": ["mean"]}, "needs a method that defines `embed`"),
        ({"methods": ["mean"], "method_settings": {"mean": {"scal": 2}}}, r"mean\.scal is not a setting.*scale"),
        ({"methods": ["mean"], "method_settings": {"mean": {"scale": "big"}}}, r"method_settings\.mean\.scale"),
        ({"method_settings": {"mean": {}}}, "which methods does not list"),
    ],
)
def test_a_slip_is_named(study, profile, cause):
    with pytest.raises(UserError, match=cause):
        load_methods(parse_settings(profile, Choice, "mine.yaml"), study)


def test_a_wrong_number_of_rows_is_refused(study):
    rows = {role: np.eye(4, dtype=np.float32) for role in ARRAYS}
    with pytest.raises(UserError, match="one row for each row of x"):
        run_fit(Context(rows, "cpu"), task_of(load_method("other", {}, study)))
