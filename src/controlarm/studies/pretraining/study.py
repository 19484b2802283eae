"""The study's plan, for `controlarm lock` and `controlarm amend`, and the label that it gives a run."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from controlarm.fits.run import FIT_MODULE
from controlarm.fits.seen import Data, Topic, runs_seen
from controlarm.masks.cleaned import cleaning_fields
from controlarm.masks.selection import read_selection
from controlarm.provenance.code import locked_code
from controlarm.provenance.formats import read_json
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import project_root
from controlarm.registry.lock import require_confirmatory
from controlarm.registry.plan import Plan, Seen
from controlarm.registry.study import Study, label_of
from controlarm.sources.reduced import read_cache_record
from controlarm.sources.settings import load_source
from controlarm.studies.pretraining.design import NAME, Params, Profile, load_params, load_profile
from controlarm.studies.pretraining.elsewhere import UNUSED_SETTINGS, imported_hashes, trained_elsewhere
from controlarm.studies.pretraining.schedule import schedule_of

FORMAT_VERSION = 1
DECIDING = [f"controlarm.studies.pretraining.{name}" for name in ("encoders", "schedule", "ceilings", "analysis")]
TOPICS = [[NAME]]  # other seeds, splits or settings estimate the same effects
MOST_PILOT_STEPS = 150
ANALYSIS = {
    "score": "the mean image-to-text FOSCTTM of the clean queries against the whole gallery",
    "estimates": "the effects of objective and corpus and their interaction, and the variance from each of them, "
    "from the pretraining seed and from the fit seed, each with a 95% interval",
    "model": "objective and corpus are fixed; both seeds are random, and crossed with them",
    "multiplicity": "none: the study estimates, and tests no hypothesis",
    "missing fits": "never dropped or replaced; without every fit, the variance is not separated",
}


def plan_of(profile: Profile, study: Path) -> Plan:
    data = study / "data"
    selection, elsewhere = read_selection(data / "selection"), trained_elsewhere(data)
    method = next(iter(schedule_of(profile, study).values())).method
    reference = {role: read_cache_record(data / "reference" / role) for role in ("train_x", "validation_x")}
    caches = {role: cache["cache_sha256"] for role, cache in reference.items()}
    fields: dict[str, Any] = {
        "analysis": ANALYSIS,
        "reference": {role: {"cache": reference[role]["cache"], "sha256": caches[role]} for role in caches},
        "settings": profile.other_settings("purpose", *UNUSED_SETTINGS * elsewhere),
        "methods": {method.name: method.frozen(study)},
        "cleaning": cleaning_fields(selection),
        **({"embeddings": imported_hashes(data)} if elsewhere else _training_inputs(data)),
        "code": locked_code(study, FIT_MODULE, *DECIDING),
    }
    return Plan(NAME, fields, data_of(study).ids(TOPICS))


def _training_inputs(data: Path) -> dict[str, Any]:
    drawn, tokens = read_json(data / "corpora/corpora.json"), data / "tokens"
    return {
        "corpora": {part: facts["sha256"] for part, facts in drawn["parts"].items()},
        "tokens": {path.relative_to(tokens).as_posix(): sha256_file(path) for path in sorted(tokens.rglob("*.npy"))},
    }


def current_plan(study: Path) -> Plan:
    name = load_params(study).profile
    profile = load_profile(name, study)
    require_confirmatory(name, profile.purpose)
    return plan_of(profile, study)


def outcomes_seen(study: Path) -> list[Seen]:
    return runs_seen(data_of(study), NAME, TOPICS, lambda run: TOPICS * (run.study == NAME))


def outcomes_shown(study: Path) -> list[str]:
    return data_of(study).outcomes(topics_of(load_profile(load_params(study).profile, study), study))


def topics_of(profile: Profile, study: Path) -> list[Topic]:
    """Only a pilot that is too rough to show the effects gives nothing away."""
    if profile.purpose != "pilot" or profile.training.steps > MOST_PILOT_STEPS:
        return TOPICS
    rough = all(task.traits().reduced for task in schedule_of(profile, study).values())
    return [] if rough and read_selection(study / "data/selection").halved else TOPICS


def data_of(study: Path) -> Data:
    source = load_source(load_params(study).source, project_root(study))
    return Data.of(study, source, read_selection(study / "data/selection"))


def plan_record(params: Params, study: Path) -> dict[str, Any]:
    """The content of data/plan.json. A confirmatory profile must match its registration."""
    profile = load_profile(params.profile, study)
    plan, synthetic = plan_of(profile, study), load_source(params.source, project_root(study)).synthetic
    return {
        "format_version": FORMAT_VERSION,
        **params.model_dump(),
        **asdict(label_of(STUDY, study, profile.purpose, synthetic, lambda: plan)),
        "reference": plan.fields["reference"],
        "settings": profile.model_dump(exclude_defaults=True),
    }


STUDY = Study(NAME, ("reference", "tokenise"), current_plan, outcomes_seen, shown=outcomes_shown)
