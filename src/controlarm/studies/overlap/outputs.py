"""What the analyse stage stores."""

from typing import Any

import polars as pl

from controlarm.masks.arms import ExploratoryArm
from controlarm.registry.results import labelled, table_files
from controlarm.studies.overlap import detected, tables
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.contrasts import Contrast
from controlarm.tables.write import csv_bytes, latex_bytes

TABLES = {
    "audits": tables.audit_rows,
    "arms": tables.arm_rows,
    "bad_fits": tables.bad_fit_rows,
    "fits": tables.fit_rows,
    "contrasts": tables.contrast_rows,
    "uncertainty": tables.uncertainty_rows,
    "seed_effects": tables.seed_rows,
    "methods": tables.method_rows,
    "unmatched_queries": detected.unmatched_rows,
}
# The tables that fit on a page are also written as LaTeX.
CAPTIONS = {
    "audits": "Known overlap in each mask.",
    "arms": "Image-to-text retrieval, as the mean over each arm's fits.",
    "bad_fits": "Fits at chance or worse than their arm's median by more than the margin, with 95% intervals.",
    "contrasts": "Within-seed differences in FOSCTTM with 95% intervals. Positive means that the exclusion hurt.",
    "methods": "Each method's FOSCTTM and contrasts on the clean queries. Only the primary one's are adjusted.",
    "uncertainty": "95% intervals from fit seeds, from control masks, and from queries given the gallery.",
}
NOT_FOR_PAPER = "evidence", "targeted", "control", "reason", "train_x_rows", "p_holm", "p_margin_holm", "foscttm_best"
PLOTS = {"scores": tables.seed_score_rows, "recall": tables.recall_rows}


def analysis_files(analysis: Analysis) -> dict[str, bytes]:
    """The content of each table, by its path from the study's root."""
    frames = {name: _frame(rows_of(analysis), analysis) for name, rows_of in TABLES.items()}
    files = table_files(frames, analysis.results.plan["evidence"], latex=False)
    for name, caption in CAPTIONS.items():
        if len(frames[name]):
            files[f"metrics/tables/{name}.tex"] = _for_paper(frames[name], caption, analysis)
    for name, rows_of in PLOTS.items():
        files[f"plots/data/{name}.csv"] = csv_bytes(_frame(rows_of(analysis), analysis))
    return files


def summary(analysis: Analysis) -> dict[str, Any]:
    return {
        "status": "ok" if analysis.ok else "failed",
        "evidence": analysis.results.plan["evidence"],
        "fits_ok": len(analysis.scheduled) - len(analysis.failed),
        "fits_failed": len(analysis.failed),
        "foscttm": {name: of_arm.mean("clean") for name, of_arm in analysis.scores.items()},
        "at_chance": analysis.at_chance,
        "diagnostic_only": analysis.diagnostic_only,
        **({"validation_images_matched": len(found.validation)} if (found := analysis.results.detected) else {}),
        **{contrast.name: _effect_summary(contrast) for contrast in analysis.primary},
    }


def _effect_summary(contrast: Contrast) -> dict[str, Any]:
    verdicts = {"direction": contrast.direction, "margin": contrast.margin, "standing": contrast.standing}
    if not (effect := contrast.effect):
        return verdicts | {"reason": contrast.reason}
    numbers = {"estimate": effect.estimate, "low": effect.low, "high": effect.high}
    return numbers | {"p_holm": contrast.p_holm} | contrast.placebo | verdicts


def _frame(rows: tables.Records, analysis: Analysis) -> pl.DataFrame:
    evidence = analysis.results.plan["evidence"]
    touched = {arm.label for arm in analysis.results.selection.arms if isinstance(arm, ExploratoryArm)}

    def label(row: dict[str, Any]) -> dict[str, str]:
        exploratory = row.get("standing") == "exploratory" or row.get("arm") in touched
        return {"evidence": "exploratory"} if exploratory and evidence == "confirmatory" else {}

    return labelled((row | label(row) for row in rows), evidence)


def _for_paper(frame: pl.DataFrame, caption: str, analysis: Analysis) -> bytes:
    """A narrower table, with the labels that hold for all its rows in the caption."""
    plan = analysis.results.plan
    if "standing" in frame.columns and (frame["standing"] == plan["standing"]).all():
        frame = frame.drop("standing")
    exceptions = (
        ", except where marked exploratory" if plan["exploratory_contrasts"] or "standing" in frame.columns else ""
    )
    labels = f"Evidence: {', '.join(analysis.labels)}{exceptions}. Diagnostic-only arms: {analysis.diagnostic_only}."
    return latex_bytes(frame.drop(NOT_FOR_PAPER, strict=False).rename(_heading), f"{caption} {labels}")


def _heading(column: str) -> str:
    named = {
        "foscttm": "FOSCTTM",
        "p_value": "p",
        "p_placebo": "Placebo p",
        "p_rank": "By rank",
        "p_placebo_holm": "Placebo p after Holm",
        "foscttm_sd": "SD",
        "foscttm_median": "Median fit",
        "foscttm_worst": "Worst fit",
        "train_y_rows": "Rows",
        "train_y_sources": "Sources",
    }
    return named.get(column) or column.replace("recall_at_", "R@").replace("_", " ").capitalize()
