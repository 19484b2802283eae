"""From the stored fits to the study's tables: by fit, by crossing and by family, with controls and diagnostics."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.fits.models import embedder_of
from controlarm.fits.stored import StoredFit, read_index
from controlarm.masks.cleaned import training_rows
from controlarm.masks.selection import Selection, read_selection
from controlarm.progress import progress
from controlarm.provenance.formats import read_npy
from controlarm.semantics.categories import read_categories
from controlarm.semantics.controls import measure_controls, measure_shifts
from controlarm.semantics.negative_vectors import read_negatives
from controlarm.studies.families.design import Design
from controlarm.studies.families.diagnostics import Space, diagnose, floor_of, space_of
from controlarm.studies.families.layout import fit_name, member_roles, negatives_path, rows_path
from controlarm.studies.families.panel import NEW, POSITIVE_CONTROL, Crossing, Member, Panel
from controlarm.studies.families.predictor import Point, predict_held_out

Row = dict[str, Any]


def analyse(design: Design, data: Path) -> dict[str, list[Row]]:
    """Each table by name. A mean that needs a failed fit is None."""
    profile, panel = design.profile, design.panel
    selection, categories = read_selection(data / "selection"), read_categories(data / "categories.json")
    fits, refits = read_index(data / "fits").fits, read_index(data / "refits").fits
    spaces = {member.name: _space(member, selection, profile.components, data) for member in panel.members}
    tables: dict[str, list[Row]] = {name: [] for name in ("fits", "crossings", "controls", "ablations")}
    with progress("crossings", len(panel.crossings)) as advance:
        for crossing in panel.crossings:
            label = {"crossing": crossing.name, "role": crossing.role}
            own = [fits[fit_name(crossing, seed)] for seed in profile.fit_seeds]
            scores = [label | _fit_row(fit, selection, profile.aligned_below) for fit in own]
            measures = measure_controls(
                own, selection, categories, read_negatives(negatives_path(data, crossing.language))
            )
            if crossing.role == NEW:
                measures += measure_shifts(own, refits, profile.shifts, selection, categories)
            x, y = spaces[crossing.vision.name], spaces[crossing.language.name]
            maps = [] if any(fit.error for fit in own) else [embedder_of(fit) for fit in own]
            pooled = _pooled(scores)
            whole = replace(diagnose(x, y, 0, [], selection), fitted=pooled["foscttm"])
            ablated = [diagnose(x, y, removed, maps, selection) for removed in profile.components]
            paired = {"ceiling": whole.ceiling, **floor_of(x, y, selection, crossing.name)}
            tables["fits"] += scores
            tables["crossings"].append(label | pooled | paired | {"cka": whole.cka, "mutual_knn": whole.mutual_knn})
            tables["controls"] += [label | asdict(measure) for measure in measures]
            tables["ablations"] += [label | asdict(each) for each in (whole, *ablated)]
            advance(1)
    return tables | {
        "families": _family_rows(panel, tables["fits"]),
        "predictions": _prediction_rows(panel.crossings, tables["crossings"]),
        "failures": [{"fit": fit.name, "error": fit.error} for fit in (fits | refits).values() if fit.error],
    }


def _space(member: Member, selection: Selection, components: Sequence[int], data: Path) -> Space:
    roles = member_roles(member)
    training, validation = (read_npy(rows_path(data, member, role)) for role in roles)
    return space_of(training[training_rows(selection)[roles[0]]], validation, max(components, default=0))


def _fit_row(fit: StoredFit, selection: Selection, aligned_below: float) -> Row:
    metrics = fit.metrics(selection)
    aligned = metrics["foscttm"] is not None and metrics["foscttm"] < aligned_below
    confidence = None if fit.error else fit.details()["notes"].get("confidence")
    return {"seed": fit.fit_seed, **metrics, "aligned": aligned, "failed": bool(fit.error), "confidence": confidence}


def _pooled(fits: Sequence[Row]) -> Row:
    failed, scores = sum(fit["failed"] for fit in fits), [fit["foscttm"] for fit in fits]
    statistics: dict[str, Any] = {"foscttm": np.mean, "median": np.median, "lowest": min, "highest": max}
    return {
        "fits": len(fits),
        "aligned": sum(fit["aligned"] for fit in fits),
        "failed": failed,
        **{name: None if failed else float(statistic(scores)) for name, statistic in statistics.items()},
    }


def _family_rows(panel: Panel, fits: Sequence[Row]) -> list[Row]:
    """Each family against the new families of the other side, so that all of one side face the same partners."""
    of_family: dict[tuple[str, str], list[Row]] = defaultdict(list)
    first: dict[tuple[str, str], Member] = {}
    for crossing in panel.crossings:
        for member, partner in (crossing.vision, crossing.language), (crossing.language, crossing.vision):
            if partner.declared.role == NEW:
                first.setdefault((member.side, member.family), member)
                of_family[member.side, member.family] += [fit for fit in fits if fit["crossing"] == crossing.name]
    return [
        {"side": "vision" if key[0] == "x" else "language", "family": member.declared.family}
        | {"role": member.declared.role, **_pooled(of_family[key])}
        for key, member in sorted(first.items(), key=lambda item: item[0][0])
    ]


def _prediction_rows(crossings: Sequence[Crossing], rows: Sequence[Row]) -> list[Row]:
    points = [
        Point(crossing.name, crossing.vision.family, crossing.language.family, row["cka"], row["foscttm"])
        for crossing, row in zip(crossings, rows, strict=True)
        if crossing.role != POSITIVE_CONTROL
    ]
    complete = all(None not in (point.cka, point.foscttm) for point in points)
    return [asdict(prediction) for prediction in predict_held_out(points)] if complete else []
