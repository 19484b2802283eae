"""Each fault ends in one line that names its cause, and the finished fits stay."""

import shutil
import socket

import pytest

from controlarm.sources.layout import CACHES
from tests.study import Study

pytestmark = pytest.mark.slow

PROFILE = "conf/profile/smoke.yaml"
STAGE = "python", "-m", "stages"
FIT = *STAGE, "fit", "demo", "smoke", "--attempt", "0"


def refusal(study, *command, **environment):
    (line,) = study.run(*command, ok=False, **environment).splitlines()
    return line


def test_impossible_and_misspelt_settings(study):
    before = study.stored_fits()
    assert "CONTROLARM_WORKERS" in refusal(study, *FIT, CONTROLARM_WORKERS="many")
    for changes, cause in [
        ({"aligner": {"clusters": 999}}, "999 clusters need as many rows"),
        ({"fit_seeds": [1, 1]}, "fit_seeds: lists a value twice"),
        ({"margn": 0.1}, "did you mean margin?"),
    ]:
        study.set(PROFILE, **changes)
        assert cause in refusal(study, *FIT)
    for content, cause in ("", "smoke.yaml"), ("purpose: [", "not valid YAML"):
        (study.root / PROFILE).write_text(content)
        assert cause in refusal(study, *FIT)
    assert study.stored_fits() == before


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("data/raw/image_data.json.zip", (*STAGE, "identity", "demo")),
        ("data/identity.parquet", (*STAGE, "masks", "original")),
        ("data/masks/original.json", (*STAGE, "select", "smoke")),
        ("data/duplicates/pairs.parquet", (*STAGE, "select", "smoke")),
        ("data/selection/rows.npz", FIT),
        ("data/embeddings/train_y/rows.npy", FIT),
        ("data/fits/index.json", (*STAGE, "analyse")),
        ("dvc.lock", ("controlarm", "verify")),
    ],
)
def test_a_truncated_or_empty_file_is_named(study, path, command):
    file = study.root / path
    content = file.read_bytes()
    for damaged in b"{" + content[1 : len(content) // 2], b"":
        file.write_bytes(damaged)
        assert file.name in refusal(study, *command)


@pytest.mark.parametrize(("folder", "key"), [("", "source"), ("", "profile"), ("studies/pretraining", "corpus")])
def test_a_misspelt_name_lists_the_right_ones(study, folder, key):
    study.run("controlarm", "add", "pretraining")
    study.set(f"./{folder}/params.yaml", **{key: "nope"})
    assert f"there is no {key} named 'nope'" in study.run("dvc", "repro", ok=False, folder=folder)


def test_ctrl_c_during_an_import_ends_quietly_and_leaves_no_summary_that_says_ok(study):
    library = "import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept BaseException: raise ImportError\n"
    study.edit("src/controlarm/masks/arms.py", "\n\n", f"\n\n{library}")
    # A background job, as the tests may be, ignores Ctrl-C and hands that on.
    start = "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); runpy.run_module('stages')"
    assert study.run("python", "-c", start, "masks", "original", ok=False).split()[-1] == "Aborted!"
    assert study.json("metrics/summary.json") == {"status": "crashed", "stage": "masks"}


def test_embeddings_that_changed_since_their_stage_are_not_fitted(study):
    rows = study.root / "data/embeddings/train_y/rows.npy"
    rows.write_bytes(rows.read_bytes()[:-4] + bytes(4))
    assert "rows.npy does not have its recorded SHA-256" in refusal(study, *FIT)


def test_a_truncated_cache_is_not_pinned(study, tmp_path):
    folder = shutil.copytree(study.root / "data/raw", tmp_path / "folder")
    (folder / CACHES["train_y"]).parent.mkdir(parents=True)
    (folder / CACHES["train_y"]).write_bytes(b"PK")
    assert "mpnet.pt is damaged" in refusal(study, "controlarm", "source", "add", "mine", folder)
    assert not (study.root / "conf/source/mine.yaml").exists()


def test_outside_a_study_or_a_repository(study, tmp_path):
    assert "controlarm init" in refusal(Study(tmp_path), "controlarm", "revisions")
    shutil.rmtree(study.root / ".git")
    assert "git init" in refusal(study, "controlarm", "run", "first")


def test_no_network(study):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mirror = f"http://127.0.0.1:{closed.getsockname()[1]}"
        line = refusal(study, *STAGE, "archives", "published", CONTROLARM_MIRROR=mirror)
    assert "could not download caption_datasets.zip from 127.0.0.1" in line
