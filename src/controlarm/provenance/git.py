"""The few things that controlarm asks of git."""

import os
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from controlarm.errors import UserError


def git(root: Path, *arguments: str, stdin: str | None = None, **environment: str) -> str:
    done = _run(root, arguments, stdin, environment)
    if b"not a git repository" in done.stderr:
        raise UserError(f"{root} is not in a git repository; run `git init`, and commit the study")
    if done.returncode:
        raise UserError(f"`git {arguments[0]}` failed in {root}: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).strip()


def ask_git(root: Path, *arguments: str) -> bytes | None:
    """None where git has no answer, as outside a repository or before the first commit."""
    done = _run(root, arguments, None, {})
    return None if done.returncode else done.stdout


def author(root: Path) -> dict[str, str]:
    """The environment for a commit. It names controlarm itself where git does not know the user."""
    if ask_git(root, "var", "GIT_COMMITTER_IDENT") and ask_git(root, "var", "GIT_AUTHOR_IDENT"):
        return {}
    fields = {"NAME": "controlarm", "EMAIL": "controlarm@localhost"}
    return {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in fields.items()}


def read_committed(folder: Path, commit: str, path: str) -> bytes | None:
    return ask_git(folder, "show", f"{commit}:./{path}")


def versions(folder: Path, pattern: str) -> Iterator[tuple[str, str, str]]:
    """The commit, its date and the path from `folder` of each version that any branch or experiment has had of the
    files that match. The oldest come first."""
    log = "log", "--all", "--reverse", "--full-history", "-m", "--no-renames", "--diff-filter=AM", "--relative"
    listing = git(folder, *log, "--name-only", "-z", "--format=%x01%h %ct", "--", pattern)
    for entry in listing.split("\x01")[1:]:
        header, *paths = entry.split("\0")
        commit, seconds = header.split()
        date = datetime.fromtimestamp(int(seconds), UTC).isoformat()
        yield from ((commit, date, path.strip("\n")) for path in paths if path.strip())


def missing_history(folder: Path) -> str | None:
    """Why this clone may lack commits that its origin has."""
    if git(folder, "rev-parse", "--is-shallow-repository") == "true":
        return "this clone is shallow (`git fetch --unshallow` completes it)"
    fetched = ask_git(folder, "config", "--get-regexp", r"^remote\..*\.fetch$")
    if fetched and b"*" not in fetched:
        return "this clone has only some branches (`git remote set-branches origin '*'` and `git fetch` complete it)"
    return None


def _run(
    root: Path, arguments: tuple[str, ...], stdin: str | None, environment: dict[str, str]
) -> subprocess.CompletedProcess[bytes]:
    content, environment = (stdin or "").encode(), os.environ | environment
    return subprocess.run(["git", *arguments], cwd=root, input=content, env=environment, capture_output=True)
