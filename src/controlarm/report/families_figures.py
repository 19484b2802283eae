"""Figures of the families study and of the semantic controls."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from controlarm.report.figures import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    RED,
    annotate_rows,
    label_rows,
    new_figure,
    styled,
)
from controlarm.report.forest import ForestRow, draw_forest
from controlarm.report.numbers import number

Row = Mapping[str, Any]
COLOUR_OF_ROLE = {"new": BLUE, "development": MUTED, "positive_control": ORANGE}
COLOUR_OF_VERDICT = {"better": GREEN, "worse": RED}


@styled()
def crossings(results: Row) -> Figure:
    """Every fit of every crossing, between its ceiling and its floor."""
    tables, roles = results["tables"], list(COLOUR_OF_ROLE)
    rows = sorted(tables["crossings"], key=lambda row: roles.index(row["role"]))
    figure = new_figure(1.5 + 0.32 * len(rows))
    axes = figure.subplots()
    for place, row in enumerate(rows):
        scores = [fit["foscttm"] for fit in tables["fits"] if fit["crossing"] == row["crossing"] and not fit["failed"]]
        axes.plot(scores, [place] * len(scores), "o", color=COLOUR_OF_ROLE[row["role"]], alpha=0.65, markeredgewidth=0)
        axes.plot(row["ceiling"], place, "|", color=GREEN, markersize=13, markeredgewidth=2)
        axes.errorbar(row["floor"], place, xerr=2 * row["floor_error"], fmt="x", color=INK, markersize=5, linewidth=0.8)
    axes.axvline(0.5, color=MUTED, linewidth=0.8)
    axes.axvline(results["settings"]["aligned_below"], color=MUTED, linewidth=0.8, linestyle=":")
    axes.set_xlim(left=-0.01)
    axes.grid(axis="y")
    label_rows(axes, [row["crossing"].replace("+", " + ") for row in rows])
    annotate_rows(axes, {place: _outcome(row) for place, row in enumerate(rows)})
    axes.set_xlabel("FOSCTTM of the clean queries (0 is perfect, 0.5 is chance; a fit left of the dotted line aligned)")
    axes.set_title(f"Unpaired alignment by crossing: {results['evidence']}")
    shown = [role for role in roles if any(row["role"] == role for row in rows)]
    marks = [(f"a fit: {role.replace('_', ' ')}", "o", COLOUR_OF_ROLE[role]) for role in shown]
    marks += [("paired ceiling", "|", GREEN), ("shuffled floor ± 2 s.e.", "x", INK)]
    handles = [Line2D([], [], label=label, marker=mark, color=colour, linestyle="") for label, mark, colour in marks]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def controls(rows: Sequence[Row]) -> Figure:
    """Signs are turned so that right is better for every metric."""
    groups = defaultdict(list)
    for row in rows:
        result: tuple[float, float, float] | str = row["verdict"]
        if row["difference"] is not None:
            sign = -1 if row["metric"] == "FOSCTTM" else 1
            bounds = (-math.inf, math.inf) if None in (row["low"], row["high"]) else (row["low"], row["high"])
            low, high = sorted(sign * bound for bound in bounds)
            result = sign * row["difference"], low, high
        heading = f"{row['control'].capitalize()}, {row['metric']}, against {row['against']}"
        groups[heading].append(ForestRow(row["condition"], result, COLOUR_OF_VERDICT.get(row["verdict"], MUTED)))
    return draw_forest(groups, "Advantage over the baseline, with its 95% interval (right is better)")


def _outcome(row: Row) -> str:
    if row["failed"]:
        return f"{row['failed']} of {row['fits']} failed"
    return f"mean {number(row['foscttm'], 3)}, {row['aligned']} of {row['fits']} aligned"
