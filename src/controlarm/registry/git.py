"""The few things that controlarm asks of git."""

import os
import subprocess
from pathlib import Path

from controlarm.errors import UserError


def git(root: Path, *arguments: str, stdin: str | None = None, **environment: str) -> str:
    done = subprocess.run(
        ["git", *arguments], cwd=root, input=stdin, env=os.environ | environment, capture_output=True, encoding="utf-8"
    )
    if "not a git repository" in done.stderr:
        raise UserError(f"{root} is not in a git repository; run `git init`, and commit the study")
    if done.returncode:
        raise UserError(f"`git {arguments[0]}` failed in {root}: {' '.join(done.stderr.split())}")
    return done.stdout.strip()


def author(root: Path) -> dict[str, str]:
    """The environment for a commit. It names controlarm itself where git does not know the user."""
    try:
        git(root, "var", "GIT_COMMITTER_IDENT")
        git(root, "var", "GIT_AUTHOR_IDENT")
    except UserError:
        fields = {"NAME": "controlarm", "EMAIL": "controlarm@localhost"}
        return {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in fields.items()}
    return {}


def read_committed(folder: Path, commit: str, path: str) -> bytes | None:
    done = subprocess.run(["git", "show", f"{commit}:./{path}"], cwd=folder, capture_output=True)
    return None if done.returncode else done.stdout
