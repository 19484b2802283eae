"""Call DVC so that its stages run in this Python environment, activated or not."""

import os
import subprocess
import sys
from pathlib import Path


def start_dvc(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    return subprocess.Popen([sys.executable, "-m", "dvc", *arguments], cwd=folder, env=os.environ | {"PATH": path})
