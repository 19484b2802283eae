"""The leakage study's plan, what its runs give away, and the label that its registration gives a run."""

from pathlib import Path
from typing import Any

from controlarm.fits.run import FIT_MODULE
from controlarm.fits.seen import Data, Topic, note_run, runs_seen
from controlarm.provenance.code import locked_code
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.registry.lock import require_confirmatory
from controlarm.registry.plan import Plan, Seen
from controlarm.registry.study import Label, Study, label_of
from controlarm.studies.leakage.exchange import ever_imported
from controlarm.studies.leakage.rows import read_rows
from controlarm.studies.leakage.schedule import Schedule, load_schedule
from controlarm.studies.leakage.settings import NAME, Design, load_design

TOPICS = [[NAME]]
HYPOTHESIS = {
    "effect": "the primary method's mean test score without the leaked rows is that after a random removal of as many",
    "test": "the placebo test at 0.05, and a 95% interval held against the margin",
    "secondary": "the same on leaked and on clean test items, and for each further method",
    "missing fits": "never dropped or replaced; a method that lacks one has no verdict",
}


def plan_of(schedule: Schedule) -> Plan:
    design, folder = schedule.design, schedule.design.folder
    schedule.tasks()
    fields = {
        "hypothesis": HYPOTHESIS,
        "margin": design.profile.margin,
        "settings": design.profile.other_settings("purpose", "margin"),
        "primary_method": schedule.methods[0].name,
        "methods": {method.name: method.frozen(folder) for method in schedule.methods},
        "source": design.source.model_dump(mode="json", exclude_defaults=True),
        "masks": schedule.masks.hashes(),
        "arrays": {file.name: sha256_file(file) for file in sorted(folder.glob("data/arrays/*.npy"))},
        "code": locked_code(folder, FIT_MODULE, "controlarm.studies.leakage.analysis"),
    }
    return Plan(NAME, fields, _data(design).ids(TOPICS), design.profile.margin)


def current_plan(folder: Path) -> Plan:
    design = load_design(folder)
    require_confirmatory(design.params.profile, design.profile.purpose)
    return plan_of(load_schedule(design))


def outcomes_seen(folder: Path) -> list[Seen]:
    return runs_seen(_data(load_design(folder)), NAME, TOPICS, lambda run: TOPICS * (run.study == NAME))


def part_of(key: str, fields: dict[str, Any]) -> str | None:
    section, name, *_ = f"{key}.".split(".")
    return name if section == "methods" and name != fields["primary_method"] else None


def label_run(schedule: Schedule) -> Label:
    design = schedule.design

    def caveats() -> list[str]:
        return ["The imported scores were replaced by others."] * (len(ever_imported(schedule)) > 1)

    return label_of(STUDY, design.folder, design.profile.purpose, design.synthetic, lambda: plan_of(schedule), caveats)


def release(schedule: Schedule) -> list[str]:
    """Call this before masks reach a method, here or elsewhere. Returns the ids of what that gives away."""
    label_run(schedule)  # confirmatory fits start only under their lock
    design = schedule.design
    return note_run(_data(design), NAME, design.params.profile, _topics(design))


def outcomes_shown(folder: Path) -> list[str]:
    design = load_design(folder)
    return _data(design).outcomes(_topics(design))


def _topics(design: Design) -> list[Topic]:
    return [] if design.profile.purpose == "pilot" else TOPICS


def _data(design: Design) -> Data:
    settings = design.source.model_dump(mode="json", exclude_defaults=True)
    whole = sha256_json(settings.get("sets", settings.get("world")))
    return Data(
        design.folder, design.params.source, settings, whole, lambda: read_rows(design.folder / "data", "test")["item"]
    )


STUDY = Study(NAME, ("masks", "arrays"), current_plan, outcomes_seen, part_of, shown=outcomes_shown)
