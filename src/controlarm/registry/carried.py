"""Finished confirmatory results keep their label over an upgrade, although the code that the lock froze has gone.

registration/carried.json pins the settings, the fits and the summary that earned the label. While the settings stay,
the fits are reused and the new code must give the same summary. registration/results keeps what was first reported.
"""

import math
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
from controlarm.registry.completeness import ran_to_the_end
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
    stages = read_yaml(study / "dvc.lock")["stages"].values()
    used = {
        path for stage in stages for path in (*stage.get("params", {}), *(dep["path"] for dep in stage.get("deps", [])))
    }
    files = {path for name in used if "conf" in Path(name).parts for path in (name, *_inside(study, name))}
    settings = {name: _values(study / name) for name in sorted({"params.yaml", *files}) if name.endswith(".yaml")}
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
    same = all(_values(study / name) == values for name, values in carried["settings"].items())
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


def _values(path: Path) -> str | None:
    """Comments and the name of a revision change no result."""
    values = read_yaml(path) if path.exists() else None
    return values and sha256_json(str(sorted(item for item in flatten(values).items() if item[0] != "revision")))


def _inside(study: Path, name: str) -> list[str]:
    return [f"{name}/{path.name}" for path in (study / name).glob("*.yaml")]


def _store(study: Path, record: str) -> Path:
    return site_folder(project_root(study)) / "carried" / record


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    elif source.exists():
        shutil.copyfile(source, target)
