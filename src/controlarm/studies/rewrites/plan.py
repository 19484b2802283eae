"""The rewrites study's plan, and the record of a run's standing."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.embeddings.encoders import ENCODERS_FILE, Encoder, load_encoder
from controlarm.provenance.code import locked_code
from controlarm.provenance.formats import read_record
from controlarm.registry.lock import Registration, read_registration
from controlarm.registry.plan import Plan
from controlarm.registry.study import matching_registration
from controlarm.rewrites.metrics.meaning import Judges
from controlarm.settings import read_yaml
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.frames import read_frame, sha256_frame
from controlarm.studies.rewrites.params import load_params
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.seen import source_originals
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.runs import B0, load_runs

FORMAT_VERSION = 2
USUAL_ENCODER = "minilm"
FROZEN_STAGES = ("score", "analyse")
FROZEN_OF_A_MODEL = {"model", "revision", "pooling", "text"}
UNEXPOSED = "stated not to have seen the confirmatory sets of"
HYPOTHESES = {
    "chrf": "on each confirmatory set, the chosen system's mean chrF++ is above B0's",
    "numbers": "on test's passages with numbers, its mean number recall is no more than the margin below B0's",
    "facts": "on test, it changes no more facts a passage than B0 does, plus the margin",
    "entailment": "on test, in each direction, its mean entailment is no more than the margin below B0's, if measured",
    "style": "on test, its style distance to the originals is smaller than the rewrites'",
    "test": "two-sided document-clustered bootstrap; one Holm family at 0.05; the estimate must lie on the stated side",
    "choice": "the highest mean chrF++ on val, over training seeds, among the systems other than B0",
}


@dataclass(frozen=True)
class Standing:
    """`standing` is development until the lock. `ranking` lists the systems that could be chosen, the best first.

    `blind_systems` are those that were registered before the confirmatory sets were scored.
    """

    source: str
    experiment: str
    synthetic: bool
    evidence: str
    standing: str
    ranking: list[str]
    blind_systems: list[str]
    exploratory_systems: list[str]
    registration: dict[str, Any] | None

    @property
    def chosen(self) -> str:
        return self.ranking[0]


def chosen_encoder(folder: Path = Path()) -> Encoder | None:
    """`auto` runs the pretrained checks on all but generated data, which must need no network."""
    params = load_params(folder)
    if params.encoder == "none" or (params.encoder == "auto" and load_source(params.source, folder).synthetic):
        return None
    return load_encoder(USUAL_ENCODER if params.encoder == "auto" else params.encoder, folder)


def chosen_judges(folder: Path = Path()) -> Judges | None:
    """They run whenever the encoder does. An entry of conf/encoders.yaml under a judge's name replaces it."""
    if not chosen_encoder(folder):
        return None
    entries = read_yaml(folder / ENCODERS_FILE)
    return Judges(**{name: load_encoder(name, folder) for name in vars(Judges()) if name in entries})


def rank_systems(folder: Path) -> list[str]:
    eligible = [run.system for run in load_runs(folder) if run.system != B0 and not run.without_variant]
    scores = read_frame(folder / layout.scores_file(layout.DEVELOPMENT))
    return sorted(
        dict.fromkeys(eligible), key=lambda name: -scores.filter(pl.col("system") == name)["chrf"].to_numpy().mean()
    )


def plan_of(folder: Path) -> Plan:
    split, protocol, encoder = load_split(folder), load_protocol(folder), chosen_encoder(folder)
    source, judges = load_source(load_params(folder).source, folder), chosen_judges(folder)
    systems: dict[str, dict[str, str]] = {}
    for run in load_runs(folder):
        systems.setdefault(run.system, {})[f"seed {run.seed}"] = run.sha256
    for name, split_id in source.retrained.items():
        systems.get(name, {})[UNEXPOSED] = split_id
    fields = {
        "source": source.name,
        "hypotheses": HYPOTHESES,
        "chosen_system": rank_systems(folder)[0],
        "analysis": protocol.analysis.model_dump(),
        "data": {"sha256": sha256_frame(split.items), "held_out": asdict(split.withheld)},
        "sets": {name: split.sets[name]["unavailable"] or split.sets[name]["pairs"] for name in CONFIRMATORY_SETS},
        "systems": systems,
        "encoder": encoder and encoder.model_dump(include=FROZEN_OF_A_MODEL),
        "judges": judges
        and {name: model.model_dump(include=FROZEN_OF_A_MODEL) for name, model in vars(judges).items()},
        "code": locked_code(folder, *(f"studies.rewrites.stages.{stage}" for stage in FROZEN_STAGES)),
    }
    return Plan(
        "rewrites", fields, frozenset(source_originals(folder).outcomes(split.confirmatory)), protocol.analysis.margin
    )


def source_registration(folder: Path = Path()) -> Registration | None:
    """None until this source is locked."""
    registration = read_registration(folder / layout.REGISTRATION)
    return registration if registration and registration.lock["plan"]["source"] == load_params(folder).source else None


def current_registration() -> Registration | None:
    """Once this source is locked, a plan that has changed without an amendment is refused."""
    return source_registration() and matching_registration(Path(), lambda: plan_of(Path()))


def load_standing() -> Standing:
    return Standing(**read_record(layout.made(layout.PLAN), FORMAT_VERSION, {1: _from_version_1}))


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    standing = record["standing"] if record["registration"] else "exploratory"
    return record | {"evidence": "synthetic" if record["synthetic"] else standing}
