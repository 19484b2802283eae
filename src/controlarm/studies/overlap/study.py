"""The overlap study's plan, and the label that its registration gives a run."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from controlarm.fits.run import FIT_MODULE, require_scheduled
from controlarm.fits.seen import MAIN_STUDY, Data, runs_seen
from controlarm.masks.arms import ARMS, PRIMARY_CONTRASTS
from controlarm.masks.selection import read_selection
from controlarm.provenance.code import locked_code
from controlarm.provenance.hashes import sha256_array, sha256_file
from controlarm.registry.lock import require_confirmatory
from controlarm.registry.plan import Plan, Seen
from controlarm.registry.study import Label, Study, label_of
from controlarm.sources.settings import Source, load_source
from controlarm.stats.paired import ASSUMPTIONS, PROCEDURE
from controlarm.studies.overlap.departures import departures
from controlarm.studies.overlap.fits import TOPICS, topics_of
from controlarm.studies.overlap.params import load_params
from controlarm.studies.overlap.profile import load_profile
from controlarm.studies.overlap.results import FORMAT_VERSION
from controlarm.studies.overlap.schedule import Schedule, load_schedule

DECIDING = (
    FIT_MODULE,
    "controlarm.embeddings.reduction",
    "controlarm.studies.overlap.fits",
    "controlarm.studies.overlap.analysis",
)
SECONDARY = "every secondary method"
HYPOTHESES = {
    "delta_validation": "F_C minus the mean over masks of F_Rv is zero",
    "delta_pairing": "F_D minus the mean over masks of F_Rp is zero",
    "score": "F is the mean image-to-text FOSCTTM of the clean queries against the whole gallery, within fit seed",
    "secondary": "the same contrasts on all and on exposed queries, F_C - F_O and F_D - F_C",
}
TEST = {
    "version": 2,  # a lock without one registered the first procedure, which had no placebo test
    "procedure": PROCEDURE,
    "assumptions": ASSUMPTIONS,
    "multiplicity": "Holm over the two primary contrasts, for the direction and for the margin",
    "missing fits": "never dropped or replaced; a contrast that needs one is incomplete",
}


def plan_of(schedule: Schedule, source: Source, root: Path) -> Plan:
    profile, selection = schedule.profile, schedule.selection
    primary: dict[str, Any] = {}
    sensitivity: dict[str, Any] = {}
    for mask in selection.masks:
        hashes = {"mask_sha256": mask.mask_sha256, "rows_sha256": sha256_array(selection.rows[mask.name])}
        if mask.arm.name in ARMS:
            primary[mask.name] = hashes
        for arm in selection.arms:
            if arm.contrast not in (None, *PRIMARY_CONTRASTS) and mask.arm.name in {arm.name, arm.matches} - set(ARMS):
                sensitivity.setdefault(arm.contrast, {})[mask.name] = hashes | {"method": mask.method}
    fields = {
        "hypotheses": HYPOTHESES,
        "margin": profile.margin,
        "test": TEST,
        "settings": profile.model_dump(include={"caps"}),
        "primary_method": schedule.methods[0].name,
        "methods": {method.name: method.frozen(root) for method in schedule.methods},
        "seeds": {"fit": profile.fit_seeds, "selection": profile.selection_seeds}
        | profile.model_dump(include={"fresh_masks", "secondary"}, exclude_defaults=True),
        "rows": {"identity": selection.row_identity_sha256, "train_x": sha256_array(selection.rows["train_x"])},
        "queries": {name: sha256_array(rows) for name, rows in selection.queries.items()},
        "masks": primary,
        "sensitivity": sensitivity,
        "caches": {role: cache["cache_sha256"] for role, cache in schedule.caches.items()},
        "code": locked_code(root, *DECIDING),
    }
    budget = {name: value for name, value in profile.budget.items() if value}
    outcomes = frozenset(outcome for task in schedule.tasks.values() for outcome in schedule.outcomes(task))
    outcomes |= Data.of(root, source, selection).ids(TOPICS)
    return Plan(
        STUDY.name, fields, outcomes, profile.margin, budget, departures(profile, schedule.methods[0], source.name)
    )


def current_plan(root: Path) -> Plan:
    params = load_params(root)
    profile = load_profile(params.profile, root)
    require_confirmatory(params.profile, profile.purpose)
    return plan_of(load_schedule(root, profile), load_source(params.source, root), root)


def outcomes_seen(root: Path) -> list[Seen]:
    return runs_seen(_data(root), MAIN_STUDY, TOPICS, lambda _: TOPICS)


def outcomes_shown(root: Path) -> list[str]:
    return _data(root).outcomes(topics_of(load_profile(load_params(root).profile, root)))


def _data(root: Path) -> Data:
    return Data.of(root, load_source(load_params(root).source, root), read_selection(root / "data/selection"))


def part_of(key: str, fields: dict[str, Any]) -> str | None:
    """An amendment to a sensitivity analysis or to a secondary method touches that alone."""
    section, name, *_ = f"{key}.".split(".")
    if (section, name) == ("seeds", "secondary"):
        return SECONDARY
    return name if section == "sensitivity" or (section == "methods" and name != fields["primary_method"]) else None


def label_run(schedule: Schedule, source: Source) -> Label:
    return label_of(
        STUDY, Path(), schedule.profile.purpose, source.synthetic, lambda: plan_of(schedule, source, Path())
    )


def plan_record(schedule: Schedule, source: Source, profile_name: str) -> dict[str, Any]:
    """The content of data/plan.json."""
    label = asdict(label_run(schedule, source))
    require_scheduled(schedule.tasks, Path("data/fits"))
    parts, methods = label.pop("exploratory_parts"), {method.name: method.settings for method in schedule.methods}
    return {
        "format_version": FORMAT_VERSION,
        "source": source.name,
        "profile": profile_name,
        "synthetic": source.synthetic,
        "planted_overlap": source.planted_overlap,
        **label,
        "exploratory_contrasts": [part for part in parts if part.startswith("delta_")],
        "exploratory_methods": [name for name in [*methods][1:] if name in parts or SECONDARY in parts],
        "methods": methods,
        "fits_sha256": sha256_file(Path("data/fits/index.json")),
        "settings": schedule.profile.other_settings(),
    }


STUDY = Study(MAIN_STUDY, ("select", "embeddings"), current_plan, outcomes_seen, part_of, shown=outcomes_shown)
