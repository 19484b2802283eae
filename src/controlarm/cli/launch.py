"""Inside a study, commands run the study's own copy of the package, as its stages do."""

import os
import sys
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.site import project_root

START = "import sys; sys.path[0] = sys.argv.pop(1); from controlarm.cli.main import main; main(prog_name='controlarm')"
# These two hand out the installed copy.
ALWAYS_INSTALLED = ("init", "upgrade")


def launch() -> None:
    own = _own_copy()
    if own and own != Path(__file__).resolve().parents[1] and not set(sys.argv[1:2]) & set(ALWAYS_INSTALLED):
        os.execv(sys.executable, [sys.executable, "-c", START, str(own.parent), *sys.argv[1:]])

    from controlarm.cli.main import main

    main()


def _own_copy() -> Path | None:
    try:
        package = project_root() / "src/controlarm"
    except UserError:
        return None
    return package if (package / "cli/main.py").is_file() else None
