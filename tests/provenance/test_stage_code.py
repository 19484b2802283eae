"""Each stage's list of code is what DVC, the keys of stored fits and the lock all rely on."""

import re

import pytest
import yaml

from controlarm.provenance.code import code_files
from tests.study import REPOSITORY
from tests.tasks import paper

PIPELINES = [REPOSITORY / "dvc.yaml", *sorted(REPOSITORY.glob("studies/*/dvc.yaml"))]


def packages_of(module):
    return {name.split("/")[2] for name in code_files(REPOSITORY, module) if name.startswith("src/")}


@pytest.mark.parametrize(
    "path", PIPELINES, ids=lambda path: path.parent.name if path.parent != REPOSITORY else "overlap"
)
def test_every_stage_depends_on_the_list_of_the_module_that_it_runs(path):
    stages = yaml.safe_load(path.read_bytes())["stages"]
    assert "data/code" in stages.pop("code")["outs"]
    assert stages.pop("record")["always_changed"]
    for stage in stages.values():
        stage = stage.get("do", stage)
        module = re.search(r"stages (?:\w+\.)?(\w+)", stage["cmd"])[1]
        assert f"data/code/{module}.json" in stage["deps"]


def test_fits_depend_on_their_own_method_and_on_no_other_nor_any_analysis_or_plot():
    assert {"src/controlarm/align/aligner.py", "src/controlarm/align/polar.py"} <= paper().code.keys()
    assert not packages_of("controlarm.fits.job") & {"align", "stats", "registry", "sources", "studies"}
    assert not packages_of("stages.fit") & {"align", "report"}
    assert "src/controlarm/studies/overlap/outputs.py" not in code_files(REPOSITORY, "stages.fit")
    assert not packages_of("stages.analyse") & {"report", "align"}
    assert not packages_of("stages.masks") & {"align", "embeddings", "studies"}
