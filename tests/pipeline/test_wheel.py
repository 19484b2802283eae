import sys
import zipfile

import pytest

from tests.study import REPOSITORY, SMALL_WORLD, Study

pytestmark = pytest.mark.slow


def test_the_wheel_alone_makes_a_study_that_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    outside = Study(tmp_path, tmp_path / "environment/bin/python")
    outside.run(sys.executable, "-m", "build", "--outdir", "dist", REPOSITORY)
    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as zipped:
        assert not [name for name in zipped.namelist() if "/data/" in name or name.endswith("dvc.lock")]
    outside.run(sys.executable, "-m", "venv", "environment")
    outside.run("pip", "install", "--quiet", "--no-compile", "--constraint", REPOSITORY / "constraints.txt", wheel)
    outside.run("controlarm", "init", "study")

    study = Study(tmp_path / "study", outside.python)
    study.set("conf/source/demo.yaml", world=SMALL_WORLD)
    study.repro()
    summary = study.json("metrics/summary.json")
    assert (summary["status"], summary["fits_ok"]) == ("ok", 15)
    assert str(tmp_path) in study.run("python", "-c", "import controlarm; print(controlarm.__file__)")
