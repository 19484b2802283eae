"""Write controlarm's files into a study: at its start, for a further study, and at an upgrade."""

import json
from collections.abc import Collection, Mapping
from fnmatch import fnmatch
from pathlib import Path

from controlarm.cli.archive import (
    ARCHIVE,
    PACKAGE,
    digests,
    package_files,
    read_archive,
    synchronise,
    unpack,
    write_archive,
)
from controlarm.cli.sharing import held_back
from controlarm.cli.shipped import IN_WHEEL, PIPELINE, template_files
from controlarm.errors import UserError
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import json_bytes

INSTALLED = Path(__file__).resolve().parents[1]
# In a wheel the files lie inside the package; in a checkout, at the top of the repository.
TEMPLATE = INSTALLED / IN_WHEEL if (INSTALLED / IN_WHEEL).is_dir() else INSTALLED.parents[1]
ASSETS = INSTALLED / "cli/assets"
# The archive's record of its files as they were shipped, before any edit.
SHIPPED = "shipped.json"


def install_files(study: Path) -> None:
    files = _installed_files()
    _write(study, {name: files[name] for name in files if _belongs(name, ())})
    write_archive(study, files)
    unpack(study, files)


def add_further_study(root: Path, name: str) -> list[str]:
    """From the study's own archive, so that its stages fit the study's package. Returns the files written."""
    if (root / "studies" / name / "dvc.yaml").exists():
        raise UserError(f"studies/{name} is there already; if .dvcignore names its dvc.yaml, delete that line")
    files = read_archive(root)
    new = [each for each in files if each.startswith("studies/") and _belongs(each, [name])]
    return _write(root, {each: files[each] for each in new if not (root / each).exists()})


def edited_files(root: Path) -> dict[str, bytes]:
    """The files that an upgrade would replace or delete, and that are not as they were shipped."""
    shipped, names = _shipped(root), [name for name in _shipped(root) | _installed_files() if _is_replaced(name)]
    present = {name: (root / name).read_bytes() for name in names if (root / name).is_file()}
    found = digests({name: held_back(text) if name.endswith("dvc.yaml") else text for name, text in present.items()})
    new = digests(_installed_files())
    return {name: present[name] for name in present if found[name] not in (shipped.get(name), new.get(name))}


def replace_files(root: Path) -> list[str]:
    """Replace the pipeline and the package, and add new settings files. Returns the files written or deleted."""
    shipped, files = _shipped(root), _installed_files()
    further = [path.parent.name for path in root.glob("studies/*/dvc.yaml")]
    new = {
        name: content
        for name, content in files.items()
        if _belongs(name, further)
        and not name.startswith("methods/")
        and (_is_replaced(name) or not (name in shipped or (root / name).exists()))
    }
    retired = [name for name in shipped.keys() - files.keys() if _belongs(name, further) and _is_replaced(name)]
    files = {name: content for name, content in package_files(root / PACKAGE).items() if name not in shipped} | files
    for name in retired:
        (root / name).unlink(missing_ok=True)
    written = _write(root, new)
    write_archive(root, files)
    unpack(root, files)
    return [*written, *retired, ARCHIVE]


def _installed_files() -> dict[str, bytes]:
    files = {name: content for name, content in package_files(INSTALLED).items() if f"/{IN_WHEEL}/" not in name}
    files |= {name: path.read_bytes() for name, path in template_files(TEMPLATE).items()}
    files["README.md"] = (ASSETS / "study_readme.md").read_bytes()
    return files | {SHIPPED: json_bytes({"format_version": 1, "files": digests(files)})}


def _shipped(root: Path) -> dict[str, str]:
    """Version 0.1.0 left no record in its studies, so the package brings that one along."""
    if (root / ARCHIVE).exists():
        synchronise(root)
        return dict(json.loads(read_archive(root)[SHIPPED])["files"])
    return dict(json.loads((ASSETS / "shipped-0.1.0.json").read_bytes())["files"])


def _is_replaced(name: str) -> bool:
    return name.startswith(f"{PACKAGE}/") or any(fnmatch(name, pattern) for pattern in PIPELINE)


def _belongs(name: str, further: Collection[str]) -> bool:
    """Whether a file of the archive also lies in the git tree of a study that has these further studies."""
    if name.startswith("studies/"):
        return name.split("/")[1] in further or (name == "studies/__init__.py" and bool(further))
    return name != SHIPPED and not name.startswith(f"{PACKAGE}/")


def _write(study: Path, files: Mapping[str, bytes]) -> list[str]:
    for name, content in files.items():
        write_bytes(study / name, content)
    return list(files)
