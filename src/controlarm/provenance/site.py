"""Where a study lies, and where this site keeps what must stay out of git."""

from pathlib import Path

from controlarm.errors import UserError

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
