"""The figure of the families study."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from controlarm.report.figures import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    describe_rows,
    new_figure,
    styled,
    wrapped,
)
from controlarm.report.numbers import number

Row = Mapping[str, Any]
TITLE = "Alignment without pairs, by crossing"
COLOUR_OF_ROLE = {"new": BLUE, "development": MUTED, "positive_control": ORANGE}


@styled()
def crossings(tables: Row, settings: Row, narrow: bool = False) -> Figure:
    """Every fit of every crossing, between its ceiling and its floor."""
    roles = list(COLOUR_OF_ROLE)
    rows = sorted(tables["crossings"], key=lambda row: roles.index(row["role"]))
    figure = new_figure((1.7 + 0.56 * len(rows)) if narrow else (1.3 + 0.32 * len(rows)), narrow)
    axes = figure.subplots()
    for place, row in enumerate(rows):
        scores = [fit["foscttm"] for fit in tables["fits"] if fit["crossing"] == row["crossing"] and not fit["failed"]]
        axes.plot(scores, [place] * len(scores), "o", color=COLOUR_OF_ROLE[row["role"]], alpha=0.65, markeredgewidth=0)
        axes.plot(row["ceiling"], place, "|", color=GREEN, markersize=13, markeredgewidth=2)
        axes.errorbar(row["floor"], place, xerr=2 * row["floor_error"], fmt="x", color=INK, markersize=5, linewidth=0.8)
    axes.axvline(0.5, color=MUTED, linewidth=0.8)
    axes.axvline(settings["aligned_below"], color=MUTED, linewidth=0.8, linestyle=":")
    axes.set_xlim(left=-0.01)
    axes.grid(axis="y")
    labels = [row["crossing"].replace("+", " + ") for row in rows]
    describe_rows(axes, labels, {place: _outcome(row) for place, row in enumerate(rows)}, narrow)
    axes.set_xlabel(wrapped("FOSCTTM (0 is perfect, 0.5 is chance; a fit left of the dotted line aligned)", figure))
    shown = [role for role in roles if any(row["role"] == role for row in rows)]
    marks = [(f"a fit: {role.replace('_', ' ')}", "o", COLOUR_OF_ROLE[role]) for role in shown]
    marks += [("paired ceiling", "|", GREEN), ("shuffled floor ± 2 s.e.", "x", INK)]
    handles = [Line2D([], [], label=label, marker=mark, color=colour, linestyle="") for label, mark, colour in marks]
    figure.legend(handles=handles, loc="outside lower center", ncols=2 if narrow else len(handles))
    return figure


def _outcome(row: Row) -> str:
    if row["failed"]:
        return f"{row['failed']} of {row['fits']} failed"
    return f"{row['aligned']} of {row['fits']} aligned, median {number(row['median'], 4)}"
