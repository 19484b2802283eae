import importlib.metadata
import shutil

import pytest

from controlarm.provenance.hashes import sha256_file
from tests.masks.test_masks import PUBLISHED
from tests.study import new_study

pytestmark = pytest.mark.slow


def test_a_run_keeps_its_records_and_a_second_runs_nothing(study):
    summary = study.json("metrics/summary.json")
    assert [summary[key] for key in ("status", "evidence", "fits_ok", "fits_failed")] == ["ok", "synthetic", 5, 0]
    assert [check["passed"] for check in study.json("data/fits/index.json")["checks"]] == [True, True]
    manifest = study.json("data/records/fully_dedup/seed-0.json")
    assert manifest["mask_sha256"] == study.json("data/masks/fully_dedup.json")["mask_sha256"]
    assert manifest["files"]["map.npz"] == sha256_file(study.root / "data/fits/fully_dedup/seed-0/map.npz")
    assert len(manifest["sources_sha256"]) == 3
    assert manifest["git"]["commit"] in study.run("git", "log", "--format=%H")
    assert manifest["environment"]["packages"]["torch"] == importlib.metadata.version("torch")
    assert study.repro() == set()
    assert "summary.json" in study.run("dvc", "metrics", "show")
    assert "index.html" in study.run("dvc", "plots", "show")
    assert study.run("git", "status", "--porcelain") == ""


def test_a_change_reruns_what_uses_it_and_no_more(study):
    before = study.stored_fits()
    study.edit("src/controlarm/report/figures.py", "\n\n", "\n\n# changed\n")
    assert {"report"} <= study.repro() <= {"report", "record", "review"}
    study.edit("src/controlarm/studies/overlap/outputs.py", "\n\n", "\n\n# changed\n")
    assert {"analyse", "fit"} & study.repro() == {"analyse"}
    assert study.stored_fits() == before

    ranks = (study.root / "data/fits/original/seed-0/ranks.npz").read_bytes()
    study.edit("src/controlarm/align/polar.py", "\n\n", "\n\n# changed\n")
    assert "fit" in study.repro("fit")
    assert len(study.stored_fits()) == 2 * len(before)
    assert (study.root / "data/fits/original/seed-0/ranks.npz").read_bytes() == ranks


def test_the_published_masks_need_no_embeddings(tmp_path, real_data):
    study = new_study(tmp_path / "study", further_studies=False)
    study.run("controlarm", "source", "add", "ids", real_data / "coco-identity")
    assert str(real_data) not in (study.root / "conf/source/ids.yaml").read_text()
    study.set("params.yaml", source="ids")
    study.repro("masks")
    assert len(list(study.root.glob("data/masks/**/*.json"))) == 11
    for name, (rows, digest) in list(PUBLISHED.items())[:4]:
        mask = study.json(f"data/masks/{name}.json")
        assert (len(mask["train_y_indices"]), mask["mask_sha256"]) == (rows, digest)
    study.repro("select")
    strata = study.json("data/selection/selection.json")["strata"]
    assert [stratum["population"] for stratum in strata.values()] == [37169, 40504, 3335]
    assert "no train_x embeddings" in study.run("dvc", "repro", "embeddings", ok=False)


def test_the_pilot_runs_on_real_embeddings(tmp_path, real_data):
    study = new_study(tmp_path / "study", further_studies=False)
    study.run("controlarm", "source", "add", "sample", real_data / "coco-sample")
    study.set("params.yaml", source="sample")
    study.repro()
    summary = study.json("metrics/summary.json")
    assert [summary[key] for key in ("status", "evidence", "fits_ok")] == ["ok", "pilot", 15]


def test_a_folder_in_the_study_stays_out_of_git_and_a_changed_file_is_refused(study):
    folder = shutil.copytree(study.root / "data/raw", study.root / "my [private] data")
    study.run("git", "add", "--all")
    assert "git already tracks" in study.run("controlarm", "source", "add", "mine", folder, ok=False)
    assert "private" not in (study.root / ".gitignore").read_text()
    study.run("git", "reset")
    study.run("controlarm", "source", "add", "mine", folder)
    assert "private" not in study.run("git", "status", "--porcelain")
    study.set("params.yaml", source="mine")
    with (folder / "image_data.json.zip").open("ab") as file:
        file.write(b"0")
    assert "--replace mine" in study.run("dvc", "repro", "identity", ok=False)
    assert "--replace" in study.run("controlarm", "source", "add", "mine", folder, ok=False)
