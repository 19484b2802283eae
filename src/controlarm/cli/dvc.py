"""Call DVC so that its stages run in this Python environment, activated or not."""

import os
import subprocess
import sys
from pathlib import Path

# Before an experiment, DVC warns of each output that has not been made yet: dozens of lines in a new study.
START = """
import logging, sys
from dvc.cli import main
for name in "dvc_data.hashfile.checkout", "dvc_data.index.checkout":
    logging.getLogger(name).addFilter(lambda record: not record.getMessage().startswith("No file hash info"))
sys.exit(main(sys.argv[1:]))
"""


def start_dvc(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen([sys.executable, "-c", START, *arguments], cwd=folder, env=stage_environment())


def stage_environment() -> dict[str, str]:
    return os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
