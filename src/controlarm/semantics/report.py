"""The semantic controls as a page, as text and as a figure. The page's words are in assets/report*.html."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure

from controlarm.report.figures import GREEN, MUTED, RED
from controlarm.report.forest import ForestRow, draw_forest
from controlarm.report.numbers import interval, number, signed
from controlarm.report.page import render_page

Row = Mapping[str, Any]
WITHIN = "within category", "FOSCTTM"
AXIS = "Advantage over the baseline, with its 95% interval (right is better)"
COLOUR_OF_VERDICT = {"better": GREEN, "worse": RED}


def controls_report(found: Row) -> str:
    groups = grouped(found["controls"], "fits")
    # Of the ways to compare within a category, the last is the strictest.
    within = {row["fits"]: row for row in found["controls"] if (row["control"], row["metric"]) == WITHIN}
    return render_page(
        "semantics/assets/report.html",
        evidence_label=found["evidence"],
        **found,
        groups=groups,
        within=list(within.values()),
        draw_controls=draw_controls,
        draw_within=draw_within,
    )


def controls_text(found: Row) -> str:
    """For the terminal."""
    lines = []
    for name, rows in grouped(found["controls"], "fits").items():
        lines.append(f"{name}: {rows[0]['seeds']} fits, {found['evidence']}")
        for control, group in grouped(rows, "control").items():
            lines.append(f"  {control}")
            lines += [
                f"    {row['condition']}: {row['metric']} {number(row['score'], 3)}, {row['against']} "
                f"{number(row['baseline'], 3)}, difference {signed(row['difference'], 3)} "
                f"({interval((row['low'], row['high']), 3)}): {row['verdict']}"
                for row in group
            ]
    return "\n".join(lines)


def grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    return {key: [row for row in rows if row[column] == key] for key in dict.fromkeys(row[column] for row in rows)}


def draw_controls(rows: Sequence[Row]) -> Figure:
    groups = defaultdict(list)
    for row in rows:
        heading = f"{row['control'].capitalize()}, {row['metric']}, against {row['against']}"
        groups[heading].append(_forest_row(row["condition"], row))
    return draw_forest(groups, AXIS)


def draw_within(rows: Sequence[Row], narrow: bool = False) -> Figure:
    """One row for each group of fits."""
    lines = [replace(_forest_row(row["fits"], row), verdict=row["verdict"]) for row in rows]
    return draw_forest({"": lines}, AXIS, narrow=narrow)


def _forest_row(label: str, row: Row) -> ForestRow:
    """Signs are turned so that right is better for every metric."""
    result: tuple[float, float, float] | str = row["verdict"]
    if row["difference"] is not None:
        sign = -1 if row["metric"] == "FOSCTTM" else 1
        bounds = (-math.inf, math.inf) if None in (row["low"], row["high"]) else (row["low"], row["high"])
        low, high = sorted(sign * bound for bound in bounds)
        result = sign * row["difference"], low, high
    return ForestRow(label, result, COLOUR_OF_VERDICT.get(row["verdict"], MUTED))
