"""A user's own aligner: one file and one line of a profile."""

import re

import polars as pl
import pytest
import yaml
from distributed import LocalCluster

pytestmark = [pytest.mark.slow, pytest.mark.versions]
PROFILE = "conf/profile/confirmatory.yaml"


def test_a_baseline_goes_through_lock_fits_report_and_verify_locally_and_on_dask(study, tmp_path, monkeypatch):
    example = re.search(r"```python\n(.*?)```", (study.root / "methods/README.md").read_text(), re.DOTALL)[1]
    (study.root / "methods/baseline.py").write_text(example)
    smoke = yaml.safe_load((study.root / "conf/profile/smoke.yaml").read_text())
    study.set(PROFILE, aligner=smoke["aligner"], fit_seeds=[100, 101], selection_seeds=[1000])
    study.set(PROFILE, methods=["paper", "baseline"])
    study.set("params.yaml", profile="confirmatory")
    study.run("controlarm", "precision", "--assume")
    study.run("controlarm", "lock", "--accept-margin", "0.02", "--reason", "a test")
    frozen = study.json("registration/lock.json")["plan"]["methods"]["baseline"]
    assert (frozen["settings"], [*frozen["code"]]) == ({"width": 8}, ["methods/baseline.py"])

    study.repro()
    assert study.json("metrics/summary.json")["fits_ok"] == 20
    local = pl.read_csv(study.root / "metrics/tables/methods.csv")
    assert set(local.select("method", "role", "standing").rows()) == {
        ("paper", "primary", "confirmatory"),
        ("baseline", "secondary", "confirmatory"),
    }
    assert local["estimate"].n_unique() == len(local) == 14
    assert "baseline" in (study.root / "plots/report.html").read_text("utf-8")
    study.run("controlarm", "verify")

    papers = study.stored_fits()
    (study.root / "helpers.py").write_text("WIDTH = 8\n")
    study.edit("methods/baseline.py", "import numpy as np", "import numpy as np\nfrom helpers import WIDTH")
    assert "methods.baseline.code" in study.run("dvc", "repro", ok=False)
    study.run("controlarm", "amend", "--reason", "a tidier baseline")
    monkeypatch.chdir(tmp_path)  # so that the workers can have the method from the client alone
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=False, protocol="tcp", local_directory=str(tmp_path), **options) as cluster:
        study.repro(CONTROLARM_SCHEDULER=cluster.scheduler_address)
    assert study.stored_fits() == papers
    assert study.json("data/records/baseline/original/seed-100.json")["execution"]["backend"] == "dask"
    on_dask = pl.read_csv(study.root / "metrics/tables/methods.csv")
    assert on_dask["estimate"].to_list() == local["estimate"].to_list()
    assert set(on_dask.select("method", "standing").rows()) == {("paper", "confirmatory"), ("baseline", "exploratory")}
    study.run("controlarm", "verify")
