"""The study that `controlarm lock`, `amend` and `verify` act on: that of the current folder."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from controlarm.errors import UserError
from controlarm.provenance.site import project_root
from controlarm.registry.dvc_private import start_dvc

if TYPE_CHECKING:
    from controlarm.registry.plan import Plan, Seen
    from controlarm.registry.study import Study


def current_study() -> tuple[str, Path]:
    """Its name and its folder."""
    root = project_root()
    parts = Path.cwd().resolve().relative_to(root).parts
    if parts[:1] != ("studies",) or not parts[1:]:
        return "overlap", root
    name, folder = parts[1], root / "studies" / parts[1]
    if not (Path(__file__).parents[1] / "studies" / name / "study.py").is_file():
        raise UserError(f"{folder} is not one of controlarm's studies; change to one, or to {root} for the main study")
    return name, folder


def study_named(name: str) -> "Study":
    study: Study = importlib.import_module(f"controlarm.studies.{name}.study").STUDY
    return study


def plan_and_outcomes() -> "tuple[Path, Plan, list[Seen]]":
    """The registration folder, the plan as it stands, and the outcomes that are already visible."""
    name, folder = current_study()
    study = study_named(name)
    if start_dvc(folder, "repro", *study.stages_before_lock).wait():
        raise UserError("the data that the plan freezes could not be built; mend the fault above and try again")
    return folder / "registration", study.plan(folder), study.seen(folder)
