"""Where a study lies, and where this site keeps what must stay out of git."""

import os
import re
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.git import ask_git, git

SITE_FOLDER = ".controlarm"


def project_root(start: Path | None = None) -> Path:
    """The folder that holds .dvc, at or above `start`."""
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        if (folder / ".dvc").is_dir():
            return folder
    raise UserError(f"{start} is not inside a study; change to one, or make one with `controlarm init FOLDER`")


def site_folder(root: Path) -> Path:
    """The git-ignored folder for downloads, finished jobs and the places of users' data.

    `dvc exp run --temp` and `--queue` work in a copy under .dvc/tmp, which shares the folder of its original.
    """
    root = root.resolve()
    for parent in root.parents:
        if parent.parts[-2:] == (".dvc", "tmp"):
            return parent.parents[1] / SITE_FOLDER
    return root / SITE_FOLDER


def memory_folders(folder: Path, name: str) -> list[Path]:
    """For what a site must not forget: one outlasts a new `git init`, the other `git clean` and worktrees."""
    root = lasting_folder(project_root(folder))
    common = git(root, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return [site_folder(root) / name, Path(common, "controlarm", name)]


def lasting_folder(folder: Path) -> Path:
    """The study's own folder, also where DVC runs an experiment in a copy of it."""
    root = project_root(folder)
    return site_folder(root).parent / folder.resolve().relative_to(root)


def keep_out_of_git(path: Path, root: Path) -> None:
    """Ignore a user's file or folder that lies in the study, which a commit or an experiment would else take along.

    A stash, checkout or reset may take the line out of .gitignore, so git's own list, which is not tracked, has it too.
    """
    path, root = path.resolve(), root.resolve()
    lists = {root / ".gitignore": root}
    if answer := ask_git(root, "rev-parse", "--show-toplevel", "--git-path", "info/exclude"):
        top, exclude = os.fsdecode(answer).splitlines()
        lists[root / exclude] = Path(top)
    for ignored, base in lists.items():
        if base in path.parents:
            if ask_git(root, "--literal-pathspecs", "ls-files", "--", str(path)):
                raise UserError(
                    f"git already tracks {path.relative_to(base)}, so commits and experiments would carry it; "
                    "take it out with `git rm -r --cached`, and out of the history if it was committed"
                )
            lines = ignored.read_text("utf-8").splitlines() if ignored.exists() else []
            pattern = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.relative_to(base).as_posix())
            if pattern not in lines:
                write_text(ignored, "\n".join([*lines, pattern, ""]))
