"""The tables and the summary."""

from collections.abc import Iterator
from typing import Any

from controlarm.registry.study import CONFIRMATORY, EXPLORATORY, Label
from controlarm.stats.items import ALL
from controlarm.stats.paired import PLACEBO_FIELDS
from controlarm.studies.leakage.analysis import Finding
from controlarm.studies.leakage.masks import ALL_ROWS, CLEANED, RANDOM, Masks

Row = dict[str, Any]


def tables_of(findings: list[Finding], masks: Masks, label: Label) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {"arms": [], "effects": [], "fits": []}
    for finding in findings:
        touched = finding.method.name in label.exploratory_parts and label.evidence == CONFIRMATORY
        about = {"method": finding.method.name, "metric": finding.metric}
        for name, rows in ("arms", _arms(finding, masks)), ("effects", _effects(finding)), ("fits", _fits(finding)):
            tables[name] += [about | row | {"evidence": EXPLORATORY if touched else label.evidence} for row in rows]
    return tables


def summary_of(findings: list[Finding], masks: Masks, label: Label) -> Row:
    primary, failed = findings[0], sum(len(finding.failed) for finding in findings)
    summary = {
        "status": "failed" if failed else "ok",
        "evidence": label.evidence,
        "standing": label.standing,
        "fits_ok": sum(len(finding.scores) for finding in findings),
        "fits_failed": failed,
        "test_leaked": float(masks.test_leaked.mean()),
        "score": {row["arm"]: row["mean"] for row in _arms(primary, masks)},
    }
    kept = "estimate", "low", "high", *PLACEBO_FIELDS, "direction", "margin"
    loss = next((row for row in _effects(primary) if row["test_items"] == ALL), None)
    return summary | ({"loss": {key: loss[key] for key in kept}} if loss else {})


def _arms(finding: Finding, masks: Masks) -> Iterator[Row]:
    for arm in ALL_ROWS, CLEANED, RANDOM:
        if fits := [fit for fit in finding.scheduled if fit.labels["mask"].startswith(arm)]:
            scores = [finding.scores[fit.name] for fit in fits] if not any(fit.error for fit in fits) else []
            yield {
                "arm": arm,
                "train_rows": masks.train - len(masks.removed[fits[0].labels["mask"]]),
                "fits": len(fits),
                "mean": sum(scores) / len(scores) if scores else None,
                "lowest": min(scores, default=None),
                "highest": max(scores, default=None),
            }


def _effects(finding: Finding) -> Iterator[Row]:
    for items, verdict in finding.comparison.verdicts.items() if finding.comparison else ():
        numbers = {name: getattr(verdict.effect, name) for name in ("estimate", "low", "high", *PLACEBO_FIELDS)}
        yield {"test_items": items} | numbers | {"direction": verdict.direction, "margin": verdict.margin}


def _fits(finding: Finding) -> Iterator[Row]:
    for fit in finding.scheduled:
        score = {"score": finding.scores.get(fit.name), "status": "failed" if fit.error else "ok"}
        yield {"mask": fit.labels["mask"], "fit_seed": fit.fit_seed} | score
