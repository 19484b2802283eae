"""Up to date means these very files, and private ones stay out of git."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from controlarm.cli.preflight import check_keys, check_pinned_files
from controlarm.embeddings.revisions import folder_revision
from controlarm.errors import UserError
from tests.cli.test_study_files import controlarm
from tests.study import Study


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    root = tmp_path_factory.mktemp("empty") / "study"
    controlarm(root.parent, "init", root)
    for name in "families", "pretraining", "rewrites":
        controlarm(root, "add", name)
    Study(root).commit()
    return root


@pytest.fixture
def study(empty, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(empty, tmp_path / "study", ignore=shutil.ignore_patterns("src")))
    return Study(tmp_path / "study")


def pinned_source(study, folder):
    folder.mkdir()
    for name, first in ("train_x", 0), ("train_y", 3), ("validation", 6):
        (folder / f"{name}.csv").write_text("item_id\n" + "".join(f"scene_{first + i}\n" for i in range(5)))
    np.save(folder / "train_y.npy", np.eye(5, 8, dtype=np.float32))
    controlarm(study.root, "source", "add", "mine", folder)
    return folder


def edit_keeping_size_and_time(path):
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"scene_7", b"scene_0"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("place", [".", "studies/families", "studies/pretraining"])
@pytest.mark.parametrize(
    "change",
    [
        lambda folder: edit_keeping_size_and_time(folder / "validation.csv"),
        lambda folder: np.save(folder / "train_y.npy", np.ones((5, 8), np.float32)),
        lambda folder: (folder / "train_y.npy").unlink(),
        lambda folder: np.save(folder / "train_x.npy", np.eye(5, 8, dtype=np.float32)),
        lambda folder: (folder / "categories.csv").write_text("item_id,category\nscene_1,cat\n"),
    ],
    ids=["table edited", "embeddings edited", "embeddings removed", "embeddings added", "categories added"],
)
def test_a_changed_source_stops_every_study_that_uses_it(study, tmp_path, place, change):
    folder = pinned_source(study, tmp_path / "mine")
    study.set(f"{place}/params.yaml", source="mine")
    change(folder)
    for _ in range(2):
        with pytest.raises(UserError, match=r"controlarm source add .*--replace"):
            check_pinned_files(Path(place))
    controlarm(study.root, "source", "add", "mine", folder, "--replace")
    check_pinned_files(Path(place))


def test_an_untouched_source_is_not_read_and_a_harmless_change_passes(study, tmp_path, monkeypatch):
    folder = pinned_source(study, tmp_path / "mine")
    study.set("params.yaml", source="mine")
    (folder / "README.md").write_text("Notes.")
    (folder / "train_x.csv").touch()
    check_pinned_files(Path())
    monkeypatch.delattr("controlarm.sources.add.check_folder")
    check_pinned_files(Path())
    shutil.rmtree(folder)
    assert "no folder for the source mine" in controlarm(study.root, "verify", ok=False)
    shutil.rmtree(study.root / ".controlarm")  # a clone, which may have pulled what it needs
    check_pinned_files(Path())


def test_a_changed_corpus_stops_the_pretraining_study(study, tmp_path):
    (file := tmp_path / "texts.csv").write_text("source_id,text\nscene_7,A cat.\n")
    controlarm(study.root, "corpus", "add", "mine", file)
    study.set("studies/pretraining/params.yaml", corpus="mine")
    check_pinned_files(Path("studies/pretraining"))
    edit_keeping_size_and_time(file)
    with pytest.raises(UserError, match="controlarm corpus add mine FILE --replace"):
        check_pinned_files(Path("studies/pretraining"))


@pytest.mark.parametrize("kind", ["source", "corpus"])
@pytest.mark.parametrize("change", [edit_keeping_size_and_time, Path.unlink, lambda file: shutil.copy(file, "b.csv")])
def test_a_changed_folder_of_tables_stops_the_rewrites_study(study, tmp_path, monkeypatch, kind, change):
    (tmp_path / "mine").mkdir()
    (file := tmp_path / "mine/a.csv").write_text("doc_id,original,rewrite,text\nscene_7,A cat sat.,A cat rested.,Hi.\n")
    controlarm(study.root, "rewrites", "add", kind, "mine", file.parent)
    study.set("studies/rewrites/params.yaml", source="mine" if kind == "source" else "demo")
    check_pinned_files(study.root / "studies/rewrites")
    monkeypatch.chdir(file.parent)
    change(file)
    with pytest.raises(UserError, match=f"controlarm rewrites add {kind} mine PATH"):
        check_pinned_files(study.root / "studies/rewrites")


def test_changed_weights_of_an_encoder_in_use_stop_the_run(study, tmp_path):
    (model := tmp_path / "model").mkdir()
    (model / "config.json").write_text("{}")
    entry = {"model": str(model), "revision": folder_revision(model), "pooling": "mean", "text": {"max_tokens": 8}}
    study.set("conf/encoders.yaml", own=entry)
    (model / "model.safetensors").write_text("other weights")
    check_pinned_files(Path())
    study.set("conf/source/demo.yaml", encoders={"y": "own"})
    with pytest.raises(UserError, match="not pinned to the present files"):
        check_pinned_files(Path())


@pytest.mark.parametrize("place", [".", "studies/families", "studies/pretraining", "studies/rewrites"])
def test_a_key_that_no_stage_reads_is_refused(study, place):
    check_keys(Path(place))
    study.set(f"{place}/params.yaml", rate={"first": 1})
    with pytest.raises(UserError, match="no stage reads rate"):
        check_keys(Path(place))
    pipeline = yaml.safe_load(Path(place, "dvc.yaml").read_bytes())
    study.set(f"{place}/dvc.yaml", stages=pipeline["stages"] | {"mine": {"cmd": "true", "params": ["rate.first"]}})
    check_keys(Path(place))


@pytest.mark.parametrize("undo", ["stash", "stash --include-untracked", "reset --hard", "checkout --force HEAD^"])
def test_a_folder_in_the_study_stays_out_of_git(study, undo):
    folder = pinned_source(study, study.root / "my [private] patients")
    study.run("git", *undo.split())
    study.commit()
    assert "patients" not in study.run("git", "ls-files")
    assert (folder / "train_x.csv").exists()


def test_an_upgrade_guards_a_folder_that_only_gitignore_did(study):
    pinned_source(study, study.root / "patients")
    (study.root / ".git/info/exclude").unlink()
    controlarm(study.root, "upgrade")
    study.run("git", "stash")
    assert "patients" not in study.run("git", "status", "--porcelain")


def test_a_removed_file_of_an_unusual_name_stops_the_run(study, tmp_path):
    folder = pinned_source(study, tmp_path / "mine")
    (folder / "train_y.npy").rename(folder / "vectors.npy")
    controlarm(study.root, "source", "add", "mine", folder, "--replace", "--use", "--embeddings", "train_y=vectors.npy")
    (folder / "vectors.npy").unlink()
    with pytest.raises(UserError, match=r"vectors\.npy"):
        check_pinned_files(Path())
