"""The analysis as rows of plain values, which the stored tables and the report share."""

import math
from collections.abc import Iterator
from typing import Any

from controlarm.masks.arms import DISJOINT, HOLDOUT, PRIMARY_CONTRASTS
from controlarm.retrieval.metrics import summarise
from controlarm.stats.paired import PLACEBO_FIELDS
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.scores import VIEWS, gallery_size, recall_curve, spaced_ranks

METRICS = [name for name in summarise([], [], 2) if name != "queries"]
COUNTS = "train_x_rows", "train_y_rows", "train_y_sources", "in_validation", "in_training", "unknown"
CURVE_POINTS = 30

Records = Iterator[dict[str, Any]]


def audit_rows(analysis: Analysis) -> Records:
    for mask in analysis.results.selection.masks:
        for scope, audit in mask.audits.items():
            yield {
                "arm": mask.arm.label,
                "selection_seed": mask.selection_seed,
                "scope": scope,
                **{count: audit[count] for count in COUNTS},
                **{check: audit["checks"][check]["result"] for check in (HOLDOUT, DISJOINT)},
                "unknown_share": audit["checks"][HOLDOUT]["unknown_share"],
            }


def arm_rows(analysis: Analysis) -> Records:
    """Each metric's mean over an arm's fits, and the spread of FOSCTTM."""
    for view in VIEWS:
        for scores in analysis.scores.values():
            yield {
                "arm": scores.arm.label,
                **_sizes(analysis, view),
                "fits": len(scores.scheduled),
                "fits_failed": len(scores.failed),
                **{metric: scores.mean(view, metric) for metric in METRICS},
                **{f"foscttm_{name}": value for name, value in scores.spread(view).items()},
            }


def bad_fit_rows(analysis: Analysis) -> Records:
    for name, found in analysis.bad_fits.items():
        counts = {"arm": analysis.scores[name].arm.label, "fits": found.fits, "bad_fits": found.bad}
        yield counts | {"rate": found.rate, "low": found.low, "high": found.high}


def fit_rows(analysis: Analysis) -> Records:
    for view in VIEWS:
        for scores in analysis.scores.values():
            for fit in scores.scheduled:
                yield {
                    "arm": scores.arm.label,
                    "selection_seed": fit.selection_seed,
                    "fit_seed": fit.fit_seed,
                    **_sizes(analysis, view),
                    **{metric: scores.metrics[view].get(fit.name, {}).get(metric) for metric in METRICS},
                    "status": "failed" if fit.error else "ok",
                }


def seed_score_rows(analysis: Analysis) -> Records:
    """Clean-query FOSCTTM with a column for each arm, as `dvc plots` needs it. A control has the mean of its masks."""
    columns = {scores.arm.label: scores.values("clean").mean(axis=1) for scores in analysis.scores.values()}
    for place, seed in enumerate(analysis.results.grid):
        yield {"fit_seed": seed} | {arm: column[place] for arm, column in columns.items()} | _withheld(analysis)


def recall_rows(analysis: Analysis) -> Records:
    """Points on the distribution of clean-query ranks, with a column for each arm."""
    selection = analysis.results.selection
    curves = {scores.arm.label: recall_curve(scores, selection, "clean") for scores in analysis.scores.values()}
    for rank in spaced_ranks(gallery_size(selection, "clean"), CURVE_POINTS).tolist():
        recalls = {arm: None if curve is None else curve[rank - 1] for arm, curve in curves.items()}
        yield {"k": rank, "log10_k": math.log10(rank)} | recalls | _withheld(analysis)


def contrast_rows(analysis: Analysis) -> Records:
    for contrast in [*analysis.contrasts, *analysis.leakage]:
        effect = contrast.effect
        yield {
            "contrast": contrast.name,
            "stratum": contrast.stratum,
            "role": contrast.role,
            "targeted": contrast.targeted.label,
            "control": contrast.control.label,
            **{field: getattr(effect, field, None) for field in ("estimate", "low", "high", "p_value")},
            "p_holm": contrast.p_holm,
            **contrast.placebo,
            "p_placebo_holm": contrast.p_placebo_holm,
            "p_margin_holm": contrast.p_margin_holm,
            "direction": contrast.direction,
            "margin": contrast.margin,
            "standing": contrast.standing,
            "reason": contrast.reason,
        }


def uncertainty_rows(analysis: Analysis) -> Records:
    for contrast in analysis.contrasts:
        effect = contrast.effect
        intervals = {
            "seeds": contrast.seed_interval,
            "masks": effect.mask_part if effect else None,
            "queries": contrast.query_interval,
        }
        row = {"contrast": contrast.name, "stratum": contrast.stratum, "estimate": effect.estimate if effect else None}
        for source, bounds in intervals.items():
            row[f"{source}_low"], row[f"{source}_high"] = bounds or (None, None)
        yield row | {"standing": contrast.standing}


def seed_rows(analysis: Analysis) -> Records:
    """Each contrast within each fit seed."""
    for contrast in analysis.contrasts:
        for place, seed in enumerate(analysis.results.grid):
            yield {
                "contrast": contrast.name,
                "stratum": contrast.stratum,
                "fit_seed": seed,
                "effect": None if contrast.differences is None else float(contrast.differences[place].mean()),
                "standing": contrast.standing,
            }


def method_rows(analysis: Analysis) -> Records:
    """Where there are several methods: each one's mean for each arm, and its two contrasts, on the clean queries."""
    for each in [analysis, *analysis.others] if analysis.others else []:
        results = each.results
        about = {"method": results.method, "role": "primary" if results.primary else "secondary"}
        rest = dict.fromkeys(["low", "high", "p_value", *PLACEBO_FIELDS, "direction"]) | {
            "standing": results.plan["standing"]
        }
        for scores in each.scores.values():
            yield about | {"quantity": scores.arm.label, "estimate": scores.mean("clean")} | rest
        for contrast in each.contrasts:
            if contrast.name in PRIMARY_CONTRASTS and contrast.stratum == "clean":
                numbers = {
                    name: getattr(contrast.effect, name, None) for name in ("estimate", "low", "high", "p_value")
                }
                verdict = contrast.placebo | {"direction": contrast.direction, "standing": contrast.standing}
                yield about | {"quantity": contrast.name} | numbers | verdict


def _withheld(analysis: Analysis) -> dict[str, None]:
    return {arm.label: None for arm in analysis.results.withheld}


def _sizes(analysis: Analysis, view: str) -> dict[str, Any]:
    selection = analysis.results.selection
    queries = selection.queries[view.removesuffix("_gallery")]
    return {"stratum": view, "queries": len(queries), "gallery": gallery_size(selection, view)}
