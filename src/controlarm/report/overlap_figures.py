"""The figures of the overlap study."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from controlarm.analysis.contrasts import PRIMARY, RAW, SECONDARY, SENSITIVITY, Contrast
from controlarm.analysis.scores import ArmScores, gallery_size, recall_curve, spaced_ranks
from controlarm.analysis.study import Analysis
from controlarm.masks.arms import Arm
from controlarm.overlap.selection import STRATA, Selection
from controlarm.report.figures import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PINK,
    RED,
    RULE,
    SKY,
    new_figure,
    plain_log_ticks,
    styled,
)
from controlarm.report.numbers import interval, signed
from controlarm.stats.arrays import Floats

CHANCE, NEAR_CHANCE = 0.5, 0.4
HEADINGS = {
    PRIMARY: "Primary",
    SECONDARY: "Secondary",
    SENSITIVITY: "Sensitivity",
    RAW: "Raw change, with no control",
}
EFFECT_AXIS = "Difference in FOSCTTM (positive: the exclusion hurt)"


def colour(arm: Arm) -> str:
    """A control shares the colour of the arm that it matches."""
    return {"O": MUTED, "C": BLUE, "D": RED}.get(arm.matches or arm.name, GREEN)


def paired_order(analysis: Analysis) -> list[ArmScores]:
    """Each targeted arm, followed by its controls."""
    names = list(analysis.scores)
    return sorted(analysis.scores.values(), key=lambda scores: names.index(scores.arm.matches or scores.arm.name))


@styled()
def draw_rows(analysis: Analysis) -> Figure:
    """What each arm keeps of the original texts. A control's bar is the mean of its masks."""
    arms = [scores.arm for scores in paired_order(analysis)]
    counts = np.array([_composition(analysis.results.selection, arm) for arm in arms])
    kept = counts.sum(axis=1)
    figure = new_figure(1.1 + 0.36 * len(arms))
    axes = figure.subplots()
    kinds = {
        "Source is in validation": PINK,
        "Source is a training image": ORANGE,
        "Other known source": SKY,
        "Source unknown": "#c3cad3",
    }
    places = np.arange(len(arms))
    for (kind, fill), widths, ends in zip(kinds.items(), counts.T, counts.cumsum(axis=1).T, strict=True):
        if widths.any():
            bars = axes.barh(places, widths, 0.68, ends - widths, color=fill, label=kind)
            labels = [f"{width:,.0f}" if width > 0.05 * kept.max() else "" for width in widths]
            axes.bar_label(bars, labels, label_type="center", fontsize=8)
    axes.barh(places, kept.max() - kept, 0.68, kept, fill=False, edgecolor="#c3cad3", linestyle=":", label="Removed")
    _label_rows(axes, [arm.label for arm in arms])
    _annotate_rows(axes, {place: f"{rows:,.0f} rows" for place, rows in enumerate(kept)})
    axes.set(xlim=(0, kept.max() * 1.002), xlabel="Training texts")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    figure.legend(loc="outside upper center", ncols=5)
    return figure


@styled()
def draw_scores(analysis: Analysis) -> Figure:
    """Every fit's FOSCTTM, by arm and stratum."""
    arms = paired_order(analysis)
    figure = new_figure(1.3 + 0.42 * len(arms))
    panels = figure.subplots(1, len(STRATA), sharex=True, sharey=True)
    everything = np.concatenate([scores.values(stratum).ravel() for scores in arms for stratum in STRATA])
    shown = everything[~np.isnan(everything)]
    for axes, stratum in zip(panels, STRATA, strict=True):
        has_queries = _title_stratum(axes, analysis.results.selection, stratum)
        for place, scores in enumerate(arms):
            values, tint = scores.values(stratum), colour(scores.arm)
            heights = np.broadcast_to(place + _spread(len(values), 0.24)[:, None], values.shape)
            face = "none" if scores.arm.matches else tint
            axes.scatter(values, heights, 16, facecolors=face, edgecolors=tint, linewidths=0.8, alpha=0.8)
            if (mean := scores.mean(stratum)) is not None:
                axes.plot([mean, mean], [place - 0.34, place + 0.34], color=INK, linewidth=1.6)
        if has_queries and shown.size and shown.max() > NEAR_CHANCE:
            axes.axvline(CHANCE, color=MUTED, linestyle=":", linewidth=1)
        axes.grid(has_queries, axis="x")
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    failures = [f"\n{len(scores.failed)} failed" if scores.failed else "" for scores in arms]
    _label_rows(panels[0], [scores.arm.label + failed for scores, failed in zip(arms, failures, strict=True)])
    panels[1].set_xlabel("FOSCTTM (lower is better; chance is 0.5)")
    for axes in panels:
        axes.tick_params(axis="y", length=0)
    return figure


@styled()
def draw_ranks(analysis: Analysis) -> Figure:
    """The share of queries whose partner is within each rank."""
    selection = analysis.results.selection
    size = gallery_size(selection, "all")
    ranks = spaced_ranks(size, 150)
    figure = new_figure(3.2)
    panels = figure.subplots(1, len(STRATA), sharex=True, sharey=True)
    for axes, stratum in zip(panels, STRATA, strict=True):
        if _title_stratum(axes, selection, stratum):
            for scores, dashes in _with_dashes(paired_order(analysis)):
                if (curve := recall_curve(scores, selection, stratum)) is not None:
                    axes.plot(ranks, curve[ranks - 1], dashes, color=colour(scores.arm), lw=1.3, label=scores.arm.label)
            axes.plot(ranks, ranks / size, ":", color=INK, linewidth=1, label="chance")
            axes.grid()
        axes.set(xscale="log", xlim=(1, size), ylim=(0, 1.02))
        plain_log_ticks(axes.xaxis)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel("Queries with their partner in the top k")
    panels[1].set_xlabel(f"Rank k in the gallery of {size:,}")
    figure.legend(
        *panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=6 if len(analysis.scores) < 6 else 4
    )
    return figure


@styled()
def draw_forest(analysis: Analysis, contrasts: Sequence[Contrast]) -> Figure:
    """Estimates and 95% intervals against zero and the margin, under a heading for each role."""
    rows: list[Contrast | str] = []
    for role, heading in HEADINGS.items():
        if of_role := [contrast for contrast in contrasts if contrast.role == role]:
            names = [contrast.name for contrast in of_role]
            rows += [heading, *sorted(of_role, key=lambda contrast: names.index(contrast.name))]
    figure = new_figure(1 + 0.27 * len(rows))
    axes = figure.subplots()
    effects = [contrast.effect for contrast in contrasts if contrast.effect]
    _effect_axis(axes, [bound for effect in effects for bound in (effect.low, effect.estimate, effect.high)], analysis)
    numbers = {}
    for place, row in enumerate(rows):
        if isinstance(row, str):
            continue
        if effect := row.effect:
            primary = row.role == PRIMARY
            _draw_interval(axes, place, (effect.low, effect.high), colour(row.targeted), 2.6 if primary else 1.3)
            face = colour(row.targeted) if primary else "white"
            axes.plot(effect.estimate, place, "o", color=colour(row.targeted), mfc=face, ms=7 if primary else 5)
            numbers[place] = f"{signed(effect.estimate)}  ({interval((effect.low, effect.high))})"
        else:
            numbers[place] = row.status
    names = [
        row if isinstance(row, str) else _marked(f"{row.name}, {row.stratum} queries", row, analysis) for row in rows
    ]
    _label_rows(axes, names)
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        label.set_fontweight("bold" if isinstance(row, str) else "normal")
    _annotate_rows(axes, numbers)
    axes.set_xlabel(EFFECT_AXIS)
    return figure


@styled()
def draw_seeds(analysis: Analysis) -> Figure:
    """The scores that each primary contrast pairs, seed by seed, above their difference."""
    seeds = analysis.results.plan["settings"]["fit_seeds"]
    places = np.arange(len(seeds))
    figure = new_figure(4.8)
    panels = figure.subplots(2, len(analysis.primary), sharex=True, sharey="row", squeeze=False)
    for (upper, lower), contrast in zip(panels.T, analysis.primary, strict=True):
        tint = colour(contrast.targeted)
        targeted, controls = (
            analysis.scores[arm.name].values("clean") for arm in (contrast.targeted, contrast.control)
        )
        paired = np.hstack([targeted, controls])
        upper.vlines(places, np.fmin.reduce(paired, 1), np.fmax.reduce(paired, 1), color=RULE, linewidth=3, zorder=1)
        upper.plot(places, targeted, "o", color=tint, markersize=4.5, label=contrast.targeted.label, zorder=3)
        hollow = upper.plot(places, controls, "o", color=MUTED, mfc="none", markersize=4.5, markeredgewidth=0.8)
        hollow[0].set_label(contrast.control.label)
        upper.set_title(_marked(contrast.name, contrast, analysis))
        upper.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, borderpad=0, columnspacing=1, handletextpad=0
        )
        if contrast.effect and contrast.differences is not None:
            differences = contrast.differences.mean(axis=1)
            lower.axhline(0, color=MUTED, linewidth=0.8)
            lower.axhline(contrast.effect.estimate, color=tint, linewidth=1, linestyle="--")
            lower.vlines(places, 0, differences, color=RULE, linewidth=3, zorder=1)
            lower.plot(places, differences, "D", color=tint, markersize=4)
        else:
            _say(lower, contrast.status)
        step = math.ceil(len(seeds) / 10)
        lower.set_xticks(places[::step], seeds[::step])
        lower.set(xlabel="Fit seed", xlim=(-0.8, len(seeds) - 0.2))
    panels[0, 0].set_ylabel("Clean-query FOSCTTM")
    panels[1, 0].set_ylabel("Targeted minus mean control")
    return figure


@styled()
def draw_uncertainty(analysis: Analysis) -> Figure:
    """Each source of uncertainty on its own, beside the interval that the verdicts use."""
    figure = new_figure(2.4)
    panels = figure.subplots(1, len(analysis.primary), sharey=True, squeeze=False)[0]
    for axes, contrast in zip(panels, analysis.primary, strict=True):
        effect, tint = contrast.effect, colour(contrast.targeted)
        axes.set_title(_marked(contrast.name, contrast, analysis), pad=16)
        axes.tick_params(axis="y", length=0)
        if not effect or contrast.differences is None:
            _say(axes, contrast.status)
            axes.set(xticks=[], frame_on=False)
            continue
        intervals = [(effect.low, effect.high), contrast.seed_interval, effect.mask_part, contrast.query_interval]
        by_mask = contrast.differences.mean(axis=0)
        _effect_axis(axes, [*by_mask, *(bound for bounds in intervals for bound in bounds or ())], analysis)
        axes.plot(by_mask, np.full(len(by_mask), 2), "|", color=INK, markersize=11)
        for place, bounds in enumerate(intervals):
            if bounds:
                _draw_interval(axes, place, bounds, tint, 1.3 if place else 2.6)
                axes.plot(effect.estimate, place, "o", color=tint, markersize=4 if place else 7)
    _label_rows(panels[0], ["Seeds and masks together", "Fit seeds", "Control masks", "Queries"])
    figure.supxlabel(EFFECT_AXIS, fontsize=9, color=MUTED)
    return figure


@styled()
def draw_headline(analysis: Analysis) -> Figure:
    """One figure that can stand alone, so it carries its evidence label."""
    plan = analysis.results.plan
    if analysis.contrasts:
        shown = [contrast for contrast in analysis.contrasts if contrast.role in (PRIMARY, SECONDARY)]
        figure, subject = draw_forest(analysis, shown), "Targeted exclusion minus random removal"
    else:
        figure, subject = draw_scores(analysis), "Retrieval by arm"
    labels = ", ".join(analysis.labels)
    figure.suptitle(f"{subject}: {plan['source']} source ({labels})", x=0.01, ha="left", fontweight="bold")
    figure.set_figheight(figure.get_figheight() + 0.3)
    return figure


def _composition(selection: Selection, arm: Arm) -> Floats:
    audits = [mask.audits["population"] for mask in selection.masks if mask.arm == arm]
    rows, validation, training, unknown = (
        np.mean([audit[key] for audit in audits]) for key in ("train_y_rows", "in_validation", "in_training", "unknown")
    )
    return np.array([validation, training, max(rows - validation - training - unknown, 0), unknown]).round(6)


def _with_dashes(arms: list[ArmScores]) -> Iterator[tuple[ArmScores, str]]:
    """Arms of one colour differ in line style, and the targeted one is solid."""
    for _, alike in groupby(arms, lambda scores: scores.arm.matches or scores.arm.name):
        yield from zip(alike, cycle(["-", "--", "-.", ":"]))


def _marked(text: str, contrast: Contrast, analysis: Analysis) -> str:
    """Name the standing of a contrast where it is not that of its run."""
    return text if contrast.standing == analysis.results.plan["standing"] else f"{text} ({contrast.standing})"


def _spread(count: int, reach: float) -> Floats:
    return np.linspace(-reach, reach, count + 2)[1:-1]


def _title_stratum(axes: Axes, selection: Selection, stratum: str) -> bool:
    """Name a stratum's panel, and say whether it has queries."""
    count = len(selection.queries[stratum])
    axes.set_title(f"{stratum.capitalize()} queries ({count:,})")
    if not count:
        _say(axes, "empty")
    return count > 0


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=MUTED, style="italic")


def _label_rows(axes: Axes, labels: list[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _annotate_rows(axes: Axes, texts: dict[int, str]) -> None:
    right = axes.secondary_yaxis("right")
    right.set_yticks(list(texts), list(texts.values()))
    right.tick_params(length=0, pad=8)
    right.spines["right"].set_visible(False)


def _effect_axis(axes: Axes, values: list[float], analysis: Analysis) -> None:
    """Limits that hold zero, the margin and every finite value, with effects beyond the margin shaded."""
    margin = analysis.results.plan["settings"]["margin"]
    finite = [0, margin, *filter(math.isfinite, values)]
    padding = 0.08 * (max(finite) - min(finite))
    axes.set_xlim(min(finite) - padding, max(finite) + padding)
    axes.axvspan(margin, axes.get_xlim()[1], color=ORANGE, alpha=0.09, linewidth=0)
    axes.axvline(margin, color=ORANGE, linestyle="--", linewidth=1)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.text(
        margin, 1.01, f"margin {margin:g}", transform=axes.get_xaxis_transform(), ha="center", va="bottom", size=8
    )
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def _draw_interval(axes: Axes, place: int, bounds: tuple[float, float], tint: str, weight: float) -> None:
    """An unbounded interval is dotted, and runs to the edge."""
    style = "-" if all(map(math.isfinite, bounds)) else ":"
    ends = np.clip(bounds, *axes.get_xlim())
    axes.plot(ends, [place, place], style, color=tint, linewidth=weight, solid_capstyle="butt")
