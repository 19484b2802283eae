"""Inside a study, commands run the study's own copy of the package, as its stages do."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from controlarm.cli.archive import ARCHIVE, PACKAGE
from controlarm.errors import UserError
from controlarm.provenance.site import project_root

START = """
import sys
sys.path[0] = sys.argv.pop(1)
import stages
from controlarm.cli.main import main
main(prog_name="controlarm")
"""
# These hand out the installed copy, or have nothing to do with a study.
ALWAYS_INSTALLED = ("init", "upgrade", "audit")


def launch() -> None:
    with suppress(UserError):
        root = project_root()
        has_copy = (root / ARCHIVE).is_file() or (root / PACKAGE / "cli/main.py").is_file()
        is_running = root / PACKAGE == Path(__file__).resolve().parents[1]
        if has_copy and not is_running and not set(sys.argv[1:2]) & set(ALWAYS_INSTALLED):
            os.execv(sys.executable, [sys.executable, "-c", START, str(root), *sys.argv[1:]])

    from controlarm.cli.main import main

    main()
