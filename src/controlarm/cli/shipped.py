"""The files that make a study. The wheel's build reads this list too, so this module imports nothing of ours."""

from pathlib import Path

# `controlarm upgrade` replaces these.
PIPELINE = (
    "dvc.yaml",
    "stages/*.py",
    "studies/__init__.py",
    "studies/*/__init__.py",
    "studies/*/dvc.yaml",
    "studies/*/stages/*.py",
)
# These are the user's once the study exists.
SETTINGS = (
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    "conf/**/*.yaml",
    "methods/README.md",
    "params.yaml",
    "registration/README.md",
    "studies/*/conf/**/*.yaml",
    "studies/*/params.yaml",
    "studies/*/registration/README.md",
)
IN_WHEEL = "_template"


def template_files(root: Path, patterns: tuple[str, ...] = PIPELINE + SETTINGS) -> dict[str, Path]:
    return {path.relative_to(root).as_posix(): path for pattern in patterns for path in sorted(root.glob(pattern))}
