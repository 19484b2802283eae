"""Finished confirmatory results keep their label over an upgrade, although the code that the lock froze has gone.

registration/carried.json pins the settings and own methods, the fits and the summary that earned the label. While
those stay, the fits are reused and the new code must give the same summary. registration/results keeps what was first
reported.
"""

import math
import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.jobs.job import Outcome
from controlarm.provenance.formats import read_json, read_record, write_json
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import project_root, site_folder
from controlarm.provenance.summary import SUMMARY
from controlarm.registry.completeness import leading_to, ran_to_the_end
from controlarm.registry.lock import read_registration
from controlarm.registry.plan import flatten, name_changes
from controlarm.registry.revisions import read_workspace
from controlarm.settings import read_yaml

FORMAT_VERSION = 1
RECORD, RESULTS = "registration/carried.json", "registration/results"


def carry_results(study: Path) -> bool:
    """For `controlarm upgrade`, before it replaces anything. Returns whether there were results to carry."""
    registration = read_registration(study / "registration")
    if read_carried(study) or not registration:
        return bool(registration)
    summary = read_json(study / SUMMARY) if (study / SUMMARY).exists() else {}
    if summary.get("status") != "ok" or not ran_to_the_end(read_workspace(study)):
        return False
    # A generated world's summary says only `synthetic`, so the report tells whether the run was the registered one.
    if sha256_json(registration.latest["plan"]) not in (study / "plots/report.html").read_text("utf-8"):
        return False
    record = sha256_json(registration.latest)
    for path in SUMMARY, "metrics/tables", "plots/report.html":
        _copy(study / path, study / RESULTS / record[:12] / Path(path).name)
    indexes = sorted(path.relative_to(study) for path in study.glob("data/*fits/index.json"))
    for folder in *(index.parent for index in indexes), Path("data/records"):
        _copy(study / folder, _store(study, record) / folder.name)
    free: dict[str, list[str]] = _free_keys(study) | {
        name: [] for name in _own_code(study, registration.latest["plan"])
    }
    settings = {name: {"free": keys, "sha256": _values(study / name, keys)} for name, keys in sorted(free.items())}
    fits = {index.parent.name: sha256_file(study / index) for index in indexes}
    carried = {"record": record, "settings": settings, "fits": fits, "summary": summary}
    write_json(study / RECORD, {"format_version": FORMAT_VERSION, **carried})
    return True


def read_carried(study: Path) -> dict[str, Any] | None:
    """None once an amendment or a change of settings has made the plan another one."""
    registration = read_registration(study / "registration") if (study / RECORD).exists() else None
    if not registration:
        return None
    carried = read_record(study / RECORD, FORMAT_VERSION)
    same = all(_values(study / name, pin["free"]) == pin["sha256"] for name, pin in carried["settings"].items())
    return carried if same and carried["record"] == sha256_json(registration.latest) else None


def carried_folder(name: str) -> Path | None:
    """This site's copy of the folder data/NAME of the current study, as it was before the upgrade."""
    carried = read_carried(Path())
    return kept if carried and (kept := _store(Path(), carried["record"]) / name).exists() else None


def carried_fits(folder: Path, names: Collection[str]) -> dict[str, Outcome] | None:
    """The fits that earned the label, if they are the ones with these names, and this site has them intact."""
    carried, kept = read_carried(Path()), carried_folder(folder.name)
    if not (carried and kept and carried["fits"].get(folder.name) == sha256_file(kept / "index.json")):
        return None
    index = read_json(kept / "index.json")
    fits = {fit["name"]: fit for fit in index.get("pairings") or index.get("fits", [])}
    files = {kept / name / file: digest for name, fit in fits.items() for file, digest in fit["files"].items()}
    if fits.keys() != set(names) or not all(path.is_file() and sha256_file(path) == files[path] for path in files):
        return None
    return {name: Outcome(name, "", kept / name, None, "", True, fit["platform"]) for name, fit in fits.items()}


def require_carried_numbers(study: Path, summary: Mapping[str, Any]) -> None:
    if not (carried := read_carried(study)):
        return
    old, new = flatten(carried["summary"]), flatten(summary)
    changes = {key: f"{key}: {old[key]} -> {new[key]}" for key in old if key in new and not _same(old[key], new[key])}
    if changes:
        raise UserError(
            f"the upgraded code does not give the registered results again ({name_changes(changes)}). They stand, "
            f"with their label, in {RESULTS}. To go on with exploratory results, run `controlarm amend --reason TEXT`"
        )


def _same(old: Any, new: Any) -> bool:
    return math.isclose(old, new, rel_tol=1e-6) if isinstance(old, float) and isinstance(new, float) else old == new


def _free_keys(study: Path) -> dict[str, list[str]]:
    """Each settings file that the summary rests on, with its keys that only other stages read, such as ratings."""
    stages = [*read_yaml(study / "dvc.lock")["stages"].values()]
    leading = leading_to(SUMMARY, stages)

    def keys(name: str, of: list[dict[str, Any]]) -> set[str]:
        return {key.partition(".")[0] for stage in of for key in stage.get("params", {}).get(name, ())}

    whole = {path for stage in leading for each in stage.get("deps", []) for path in _inside(study, each["path"])}
    partly = {"params.yaml", *(name for stage in leading for name in stage.get("params", {}))}
    free = {name: sorted({"revision", *keys(name, stages)} - keys(name, leading)) for name in partly}
    return free | {name: [] for name in whole}


def _own_code(study: Path, plan: Mapping[str, Any]) -> set[str]:
    """The user's files that the methods run, or that would take a built-in method's place."""
    methods = plan.get("methods") or {"paper": {"code": {}}}
    names = {path for name, method in methods.items() for path in (f"methods/{name}.py", *method["code"])}
    root = project_root(study)
    return {os.path.relpath(root / name, study) for name in names if not name.startswith("src/controlarm/")}


def _values(path: Path, free: Collection[str]) -> str | None:
    """Comments in settings change no result."""
    if path.suffix != ".yaml" or not path.exists():
        return sha256_file(path) if path.exists() else None
    values = flatten({key: value for key, value in (read_yaml(path) or {}).items() if key not in free})
    return sha256_json(str(sorted(values.items())))


def _inside(study: Path, name: str) -> list[str]:
    """The settings files that a stage's dependency is, or holds."""
    names = name, *(f"{name}/{path.name}" for path in (study / name).glob("*.yaml"))
    return [each for each in names if "conf" in Path(name).parts and each.endswith(".yaml")]


def _store(study: Path, record: str) -> Path:
    return site_folder(project_root(study)) / "carried" / record


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    elif source.exists():
        shutil.copyfile(source, target)
