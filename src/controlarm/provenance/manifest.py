"""When, where and from which commit something ran. No stage may depend on these facts."""

import platform
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def git_state(folder: Path) -> dict[str, Any]:
    """The commit and the changed tracked files; the commit is None before the first one."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, encoding="utf-8").stdout

    changed = git("diff", "--name-only", "-z", "HEAD").split("\0")
    return {
        "commit": git("rev-parse", "-q", "--verify", "HEAD").strip() or None,
        "changed": list(filter(None, changed)),
    }


def environment() -> dict[str, Any]:
    """Versions only: host names, paths and environment variables may be private."""
    packages = {package.name.lower(): package.version for package in metadata.distributions()}
    return {
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "packages": dict(sorted(packages.items())),
    }
