import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.study import SMALL_WORLD, Study, new_study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data. It is other people's, so it is not in the repository."""
    folder = Path(os.environ.get("CONTROLARM_TEST_DATA", "")).resolve()
    if not (folder / "coco-sample").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("set CONTROLARM_TEST_DATA to the folder of real data")
    return folder


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory):
    study = new_study(tmp_path_factory.mktemp("finished") / "study", further_studies=False)
    study.set("conf/source/demo.yaml", world=SMALL_WORLD)
    study.set("params.yaml", profile="smoke")
    study.repro()
    study.commit()
    return study


@pytest.fixture
def study(finished_study, tmp_path):
    """A committed study that has run the smoke profile on a small world, at a path with a space and an accent."""
    return Study(shutil.copytree(finished_study.root, tmp_path / "mon étude"))
