"""The study's plan, for `controlarm lock` and `controlarm amend`, and the label that it gives a run."""

from pathlib import Path
from typing import Any

from controlarm.fits.run import FIT_MODULE
from controlarm.fits.seen import Data, Topic
from controlarm.fits.task import Task
from controlarm.masks.cleaned import cleaning_fields
from controlarm.masks.selection import read_selection
from controlarm.provenance.code import locked_code
from controlarm.provenance.hashes import sha256_file
from controlarm.registry.lock import require_confirmatory
from controlarm.registry.plan import Plan, Seen
from controlarm.registry.study import Label, Study, label_of
from controlarm.studies.families.design import Design, load_design
from controlarm.studies.families.layout import member_roles, negatives_path, rows_path
from controlarm.studies.families.panel import NEW, Member
from controlarm.studies.families.schedule import schedule_of
from controlarm.studies.families.seen import NAME, families_seen, topics_of

EVALUATION = {
    "score": "mean image-to-text FOSCTTM of the clean queries against the whole gallery, over all fit seeds",
    "aligned": "a fit whose score is below aligned_below",
    "evidence": "the crossings of two new families; development encoders and positive controls are for reference",
    "missing fits": "never dropped or replaced; a mean that needs one is incomplete",
    "diagnostics": "ceiling, floor, CKA, mutual k-NN and component ablations select nothing",
}


def current_plan(study: Path) -> Plan:
    design = load_design(study)
    require_confirmatory(design.profile_name, design.profile.purpose)
    return plan_of(design, schedule_of(design, study)[0], study)


def plan_of(design: Design, fits: dict[str, Task], study: Path) -> Plan:
    data, members, method = study / "data", design.panel.members, next(iter(fits.values())).method
    selection = read_selection(data / "selection")
    fields = {
        "evaluation": EVALUATION,
        "settings": design.profile.other_settings("purpose"),
        "methods": {method.name: method.frozen(study)},
        "panel": {member.name: _frozen(member, data) for member in members},
        "cleaning": cleaning_fields(selection),
        "categories": sha256_file(data / "categories.json"),
        "code": locked_code(
            study, FIT_MODULE, "controlarm.studies.families.schedule", "controlarm.studies.families.analysis"
        ),
    }
    return Plan(NAME, fields, Data.of(study, design.source, selection).ids(_new_topics(design)))


def outcomes_seen(study: Path) -> list[Seen]:
    design = load_design(study)
    return families_seen(Data.of(study, design.source, read_selection(study / "data/selection")), _new_topics(design))


def outcomes_shown(study: Path) -> list[str]:
    design = load_design(study)
    data = Data.of(study, design.source, read_selection(study / "data/selection"))
    return data.outcomes(topics_of(design.panel.members))


def label_run(design: Design, fits: dict[str, Task]) -> Label:
    purpose, synthetic = design.profile.purpose, design.source.synthetic
    return label_of(STUDY, Path(), purpose, synthetic, lambda: plan_of(design, fits, Path()))


def _new_topics(design: Design) -> list[Topic]:
    return topics_of(member for member in design.panel.members if member.declared.role == NEW)


def _frozen(member: Member, data: Path) -> dict[str, Any]:
    files: dict[str, Path] = {role: rows_path(data, member, role) for role in member_roles(member)}
    if member.side == "y":
        files["negatives"] = negatives_path(data, member)
    encoder = member.encoder.model_dump(mode="json", exclude={"name"}, exclude_none=True) if member.encoder else {}
    return {
        **member.declared.model_dump(),
        "encoder": encoder | {"model": member.model},
        "sha256": {name: sha256_file(path) for name, path in files.items()},
    }


STUDY = Study(NAME, ("embed",), current_plan, outcomes_seen, shown=outcomes_shown)
