"""The study's plan, for `controlarm lock` and `controlarm amend`, and the standing that it gives a run."""

from pathlib import Path
from typing import Any

from controlarm.families.design import Design, load_design
from controlarm.families.layout import member_roles, negatives_path, rows_path
from controlarm.families.panel import NEW, Member
from controlarm.families.seen import STUDY, families_seen, outcomes_of
from controlarm.overlap.cleaned import cleaning_fields
from controlarm.overlap.run import FIT_MODULE
from controlarm.overlap.selection import read_selection
from controlarm.provenance.code import code_files
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import project_root
from controlarm.registry.lock import Registration, require_confirmatory, require_match
from controlarm.registry.plan import Plan, Seen

STAGES_BEFORE_LOCK = ("embed",)
DECIDING_PACKAGES = {"families", "overlap", "retrieval", "stats"}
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
    data, members = study / "data", design.panel.members
    selection = read_selection(data / "selection")
    fields = {
        "evaluation": EVALUATION,
        "settings": design.profile.model_dump(exclude={"purpose"}),
        "panel": {member.name: _frozen(member, data) for member in members},
        "cleaning": cleaning_fields(selection),
        "categories": sha256_file(data / "categories.json"),
        "code": _locked_code(project_root(study)),
    }
    new = [outcomes_of(member, selection) for member in members if member.declared.role == NEW]
    return Plan(STUDY, fields, frozenset().union(*new))


def outcomes_seen(study: Path) -> list[Seen]:
    return families_seen(study, load_design(study).source, read_selection(study / "data/selection"))


def registration_of(design: Design, study: Path) -> Registration | None:
    """The matching registration of a confirmatory design, which must have one."""
    if design.profile.purpose != "confirmatory":
        return None
    return require_match(study / "registration", current_plan(study))


def standing_of(design: Design, study: Path) -> dict[str, Any]:
    registration = registration_of(design, study)
    standing = "confirmatory" if registration and not registration.changed_after_unblinding else "exploratory"
    return {
        "standing": standing,
        "evidence": "synthetic" if design.source.synthetic else standing,
        "registration": registration.summary() if registration else None,
    }


def _locked_code(root: Path) -> dict[str, str]:
    """All that turns the frozen arrays into numbers. How jobs run and how numbers are shown may be mended freely."""
    used = code_files(root, "controlarm.families.fits", "controlarm.families.analysis")
    deciding = {path: digest for path, digest in used.items() if Path(path).parent.name in DECIDING_PACKAGES}
    return code_files(root, FIT_MODULE) | deciding


def _frozen(member: Member, data: Path) -> dict[str, Any]:
    files: dict[str, Path] = {role: rows_path(data, member, role) for role in member_roles(member)}
    if member.side == "y":
        files["negatives"] = negatives_path(data, member)
    encoder = member.encoder.model_dump(mode="json", exclude={"name"}, exclude_none=True)
    return {
        **member.declared.model_dump(),
        "encoder": encoder | {"model": member.model},
        "sha256": {name: sha256_file(path) for name, path in files.items()},
    }
