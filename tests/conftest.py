import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data. It is other people's, so it is not in the repository."""
    folder = Path(os.environ.get("CONTROLARM_TEST_DATA", "")).resolve()
    if not (folder / "coco-sample").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("set CONTROLARM_TEST_DATA to the folder of real data")
    return folder
