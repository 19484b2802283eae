"""Figures of the rewrites study, from its tables of findings."""

from itertools import product
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from controlarm.report.figures import BLUE, INK, MUTED, PALETTE, label_rows, new_figure, plain_log_ticks, styled
from controlarm.report.forest import ForestRow, draw_forest
from controlarm.studies.rewrites.analysis.gains import LENGTH, SIMILARITY
from controlarm.studies.rewrites.analysis.hypotheses import CLOSER
from controlarm.studies.rewrites.splits.sets import VAL
from controlarm.studies.rewrites.systems.runs import B0

MOST_VARIANTS = 16
LARGEST_SHADE = 1.5
LINES: list[dict[str, Any]] = [
    {"linestyle": line, "color": colour} for line, colour in product(("-", "--", ":"), PALETTE)
]


def gains(scores: pl.DataFrame, chosen: str, hypotheses: pl.DataFrame | None, narrow: bool = False) -> Figure:
    groups: dict[str, list[ForestRow]] = {}
    verdicts = {} if hypotheses is None else dict(hypotheses.filter(hypothesis=CLOSER)["set", "verdict"].rows())
    rows = scores.filter(pl.col("system") != B0, metric="chrf").sort(pl.col("set") == VAL, maintain_order=True)
    for row in rows.iter_rows(named=True):
        first, result = row["system"] == chosen, (row["gain"], row["gain_low"], row["gain_high"])
        verdict = verdicts.get(row["set"], "not tested") * first
        line = ForestRow(row["system"], result, BLUE if first else MUTED, first, verdict)
        groups.setdefault(f"{row['set']} (B0: {row['b0']:.1f})", []).append(line)
    return draw_forest(groups, "Points of chrF++ above copying the rewrite (B0)", digits=2, narrow=narrow)


@styled()
def gains_by_bin(strata: pl.DataFrame, name: str, system: str) -> Figure:
    figure = new_figure(2.8)
    labels = {
        SIMILARITY: "Decile of the rewrite's similarity to its original (1: most rewritten)",
        LENGTH: "Quintile of the rewrite's length (1: shortest)",
    }
    for axes, (by, label) in zip(figure.subplots(1, 2, sharey=True, width_ratios=(3, 2)), labels.items(), strict=True):
        rows = strata.filter(set=name, system=system, metric="chrf", by=by)
        bins, bounded = rows["level"].cast(pl.Int64), rows.filter(pl.col("gain_low").is_finite())
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.vlines(bounded["level"].cast(pl.Int64), bounded["gain_low"], bounded["gain_high"], color=BLUE)
        axes.plot(bins, rows["gain"], "o", color=BLUE)
        axes.set(xticks=bins, xlabel=label)
        axes.grid(axis="y")
    figure.axes[0].set_ylabel(f"chrF++ of {system} above B0")
    return figure


@styled()
def style_shift(shifts: pl.DataFrame) -> Figure:
    """The variants with the most pairs."""
    sizes = shifts.unique("variant").sort("items", "variant", descending=[True, False])
    variants, features = sorted(sizes["variant"][:MOST_VARIANTS]), shifts["feature"].unique(maintain_order=True)
    cells = shifts.filter(pl.col("variant").is_in(variants))
    sized, adjusted = (cells[name].to_numpy().reshape(len(variants), -1).T for name in ("standardised", "p_holm"))
    figure = new_figure(4.9)
    axes = figure.subplots()
    axes.pcolormesh(
        np.arange(len(variants) + 1) - 0.5,
        np.arange(len(features) + 1) - 0.5,
        sized,
        cmap="PuOr_r",
        vmin=-2 * LARGEST_SHADE,
        vmax=2 * LARGEST_SHADE,
    )
    for (row, column), value in np.ndenumerate(sized):
        weight, colour = (
            "bold" if adjusted[row, column] <= 0.05 else "normal",
            "white" if abs(value) > LARGEST_SHADE else INK,
        )
        axes.text(column, row, f"{value:+z.2f}", ha="center", va="center", size=8, weight=weight, color=colour)
    label_rows(axes, [feature.replace("_", " ") for feature in features])
    axes.set_xticks(range(len(variants)), variants)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelcolor=INK)
    axes.spines[:].set_visible(False)
    return figure


@styled()
def style_distances(distances: pl.DataFrame, name: str, chosen: str) -> Figure:
    rows = distances.filter(set=name, system=chosen).sort("b0", "feature", descending=[True, False])
    figure, places = new_figure(4.2), np.arange(rows.height)
    axes = figure.subplots()
    axes.hlines(places, rows["b0"], rows["distance"], color=MUTED, linewidth=0.8)
    axes.plot(rows["b0"], places, "o", color=MUTED, mfc="white", label="B0", clip_on=False)
    axes.plot(rows["distance"], places, "o", color=BLUE, label=chosen, clip_on=False)
    label_rows(axes, [feature.replace("_", " ") for feature in rows["feature"]])
    axes.set(xlim=(0, None), xlabel="Standardised quantile distance to the originals")
    axes.grid(axis="x")
    axes.legend(loc="lower right")
    return figure


@styled()
def learning_curves(curves: pl.DataFrame) -> Figure:
    figure = new_figure(3.2)
    panels = figure.subplots(1, 2, sharey=True)
    for number, ((system,), runs) in enumerate(curves.group_by("system", maintain_order=True)):
        for order, run in enumerate(runs.partition_by("seed")):
            for axes, loss in zip(panels, ("training_loss", "validation_loss"), strict=True):
                label = system if not order and loss == "training_loss" else None
                axes.plot(run["step"], run[loss], marker=".", linewidth=1, label=label, **LINES[number % len(LINES)])
                axes.set(xlabel="Step", title=loss.replace("_", " ").capitalize())
                axes.grid(True, axis="y")
    panels[0].set(ylim=(0, None), ylabel="Unsmoothed cross-entropy a token")
    figure.legend(loc="outside right upper")
    return figure


@styled()
def scaling(scores: pl.DataFrame, compute: pl.DataFrame, name: str, by: str) -> Figure:
    """chrF++ against the `parameters` or the training `pairs`."""
    rows = (
        scores.filter(set=name, metric="chrf")
        .join(compute.unique("system").select("system", by), on="system")
        .sort(by, "system")
    )
    figure = new_figure(2.8)
    axes = figure.subplots()
    axes.axhline(rows["b0"][0], color=MUTED, linestyle="--", linewidth=1, label="B0")
    axes.vlines(rows[by], rows["low"], rows["high"], color=BLUE)
    axes.plot(rows[by], rows["mean"], "o", color=BLUE)
    for system, place, mean in rows.select("system", by, "mean").iter_rows():
        axes.annotate(system, (place, mean), (6, 0), textcoords="offset points", va="center")
    axes.set(
        xscale="log", xmargin=0.15, xlabel={"pairs": "Training pairs", "parameters": "Parameters"}[by], ylabel="chrF++"
    )
    plain_log_ticks(axes.xaxis, (1, 2, 5))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(loc="outside right upper")
    return figure


@styled()
def calibration(bins: pl.DataFrame, name: str) -> Figure:
    figure = new_figure(3)
    axes = figure.subplots()
    for number, ((system,), rows) in enumerate(bins.filter(set=name).group_by("system", maintain_order=True)):
        axes.plot(
            rows["log_probability"], rows["chrf"], marker="o", linewidth=1, label=system, **LINES[number % len(LINES)]
        )
    axes.set(xlabel="Mean token log-probability", ylabel="chrF++")
    axes.grid(axis="y")
    figure.legend(loc="outside right upper")
    return figure
