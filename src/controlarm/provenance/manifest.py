"""When, where and from which commit something ran. No stage may depend on these facts."""

import platform
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from controlarm.provenance.git import ask_git


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def git_state(folder: Path) -> dict[str, Any]:
    """The commit and the changed tracked files; the commit is None before the first one."""
    commit, changed = ask_git(folder, "rev-parse", "HEAD"), ask_git(folder, "diff", "--name-only", "-z", "HEAD")
    return {"commit": commit and commit.decode().strip(), "changed": (changed or b"").decode().split("\0")[:-1]}


def environment() -> dict[str, Any]:
    """Versions only: host names, paths and environment variables may be private."""
    packages = {package.name.lower(): package.version for package in metadata.distributions()}
    return {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "packages": dict(sorted(packages.items())),
    }
