"""Studies made by release 0.1.0, whose code comes from git history."""

import subprocess
import sys

from tests.study import REPOSITORY, Study

RELEASED = "2349e17"


def released_study(folder):
    old, root = folder / "release", folder / "study"
    old.mkdir()
    archive = subprocess.run(["git", "archive", RELEASED], cwd=REPOSITORY, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=old, input=archive, check=True)
    start = "from controlarm.cli.main import main; main()"
    Study(folder).run(sys.executable, "-c", start, "init", root, PYTHONPATH=str(old / "src"))
    return Study(root)
