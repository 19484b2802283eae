"""From the stored ranks and records to the study's tables and summary."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from controlarm.fits.stored import StoredFit, read_index
from controlarm.masks.selection import Selection, read_selection
from controlarm.provenance.formats import read_record
from controlarm.registry.results import Table, table_files
from controlarm.stats.components import Decomposition, decompose
from controlarm.studies.pretraining.design import CORPORA, OBJECTIVES, Member, Profile, members
from controlarm.studies.pretraining.elsewhere import MARK

FORMAT_VERSION = 1
EFFECTS = {
    "first": f"{OBJECTIVES[1]} minus {OBJECTIVES[0]}",
    "second": f"corpus {CORPORA[1]} minus {CORPORA[0]}",
    "interaction": "interaction",
}
COMPONENTS = {
    "first": "objective",
    "second": "corpus",
    "interaction": "objective by corpus",
    "training_seed": "pretraining seed",
    "fit_seed": "fit seed",
}
COSTS = "parameters", "tokens", "flops_6nd", "best_validation_loss"
SCORES = "foscttm", "recall_at_1", "recall_at_10", "median_rank"


@dataclass(frozen=True)
class Analysis:
    """`decomposition` is None unless every fit finished. `trainings` are the records of training/loop.py.

    Encoders that were trained elsewhere have none.
    """

    plan: dict[str, Any]
    selection: Selection
    trainings: dict[Member, dict[str, Any]]
    fits: pl.DataFrame
    encoders: pl.DataFrame
    decomposition: Decomposition | None

    @property
    def failed(self) -> pl.DataFrame:
        return self.fits.drop_nulls("error")


def analyse(data: Path) -> Analysis:
    plan, selection = read_record(data / "plan.json", FORMAT_VERSION), read_selection(data / "selection")
    profile, stored = Profile.model_validate(plan["settings"]), read_index(data / "fits").fits
    ceilings = read_record(data / "ceilings.json", FORMAT_VERSION)["foscttm"]
    trainings = {}
    fits: list[dict[str, Any]] = []
    encoders: list[dict[str, Any]] = []
    for member in members(profile):
        levels = {
            "encoder": member.name,
            "objective": member.objective,
            "corpus": member.corpus,
            "pretraining_seed": member.seed,
        }
        fits += [levels | _scores(stored[member.fit_name(seed)], selection) for seed in profile.fit_seeds]
        own = [fit["foscttm"] for fit in fits[-len(profile.fit_seeds) :]]
        row = levels | {
            "foscttm": None if None in own else float(np.mean(own)),
            "paired_ceiling": ceilings[member.name],
        }
        if not (data / "encoders" / MARK).exists():
            trainings[member] = read_record(data / "encoders" / member.name / "training.json", FORMAT_VERSION)
            tested = read_record(data / "texts" / member.name / "competence.json", FORMAT_VERSION)
            row |= {name: trainings[member][name] for name in COSTS} | tested["trained"]
            row |= {f"untrained_{name}": value for name, value in tested["untrained"].items()}
        encoders.append(row)
    table = pl.DataFrame(fits, schema_overrides=dict.fromkeys(SCORES, pl.Float64) | {"error": pl.String})
    shape = len(OBJECTIVES), len(CORPORA), len(profile.pretraining_seeds), len(profile.fit_seeds)
    parts = None if table["foscttm"].has_nulls() else decompose(table["foscttm"].to_numpy().reshape(shape))
    return Analysis(plan, selection, trainings, table, pl.DataFrame(encoders, infer_schema_length=None), parts)


def _scores(fit: StoredFit, selection: Selection) -> dict[str, Any]:
    scores = fit.metrics(selection)
    return {"fit_seed": fit.fit_seed, **{name: scores[name] for name in SCORES}, "error": fit.error}


def analysis_files(analysis: Analysis) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The tables by path from the study's folder, and the summary."""
    parts, encoders, failed = analysis.decomposition, analysis.encoders, len(analysis.failed)
    tables: dict[str, Table] = {"fits": analysis.fits, "encoders": encoders}
    summary = {
        "status": "failed" if failed else "ok",
        "evidence": analysis.plan["evidence"],
        "encoders": len(encoders),
        "fits_ok": len(analysis.fits) - failed,
        "fits_failed": failed,
    }
    if parts:
        tables["effects"] = [{"effect": label} | asdict(parts.effects[key]) for key, label in EFFECTS.items()]
        tables["variance"] = [
            {"component": label} | asdict(parts.variances[key]) | {"share": parts.shares[key]}
            for key, label in COMPONENTS.items()
        ]
        summary["foscttm"] = {
            name: float(np.mean(encoders.filter(objective=name)["foscttm"].to_list())) for name in OBJECTIVES
        }
        summary["variance_share"] = {label.replace(" ", "_"): parts.shares[key] for key, label in COMPONENTS.items()}
    return table_files(tables, analysis.plan["evidence"]), summary
