"""Figures of the overlap study's contrasts."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from controlarm.report.figures import INK, MUTED, RULE, label_rows, new_figure, say, styled
from controlarm.report.forest import ForestRow, draw_estimate, draw_forest, effect_axis
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.arm_figures import colour, draw_scores
from controlarm.studies.overlap.contrasts import PRIMARY, RAW, SECONDARY, SENSITIVITY, Contrast

HEADINGS = {
    PRIMARY: "Primary",
    SECONDARY: "Secondary",
    SENSITIVITY: "Sensitivity",
    RAW: "Raw change, with no control",
}
EFFECT_AXIS = "Difference in FOSCTTM (positive: the exclusion hurt)"


def draw_contrasts(analysis: Analysis, contrasts: Sequence[Contrast]) -> Figure:
    """A forest plot with a heading for each role, in which a contrast's strata stand together."""
    names = [contrast.name for contrast in contrasts]
    groups: dict[str, list[ForestRow]] = {heading: [] for heading in HEADINGS.values()}
    for contrast in sorted(contrasts, key=lambda contrast: names.index(contrast.name)):
        effect = contrast.effect
        label = _marked(f"{contrast.name}, {contrast.stratum} queries", contrast, analysis)
        result = (effect.estimate, effect.low, effect.high) if effect else contrast.status
        row = ForestRow(label, result, colour(contrast.targeted), primary=contrast.role == PRIMARY)
        groups[HEADINGS[contrast.role]].append(row)
    return draw_forest(groups, EFFECT_AXIS, analysis.results.plan["settings"]["margin"])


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
            say(lower, contrast.status)
        step = math.ceil(len(seeds) / 10)
        lower.set_xticks(places[::step], seeds[::step])
        lower.set(xlabel="Fit seed", xlim=(-0.8, len(seeds) - 0.2))
    panels[0, 0].set_ylabel("Clean-query FOSCTTM")
    panels[1, 0].set_ylabel("Targeted minus mean control")
    return figure


@styled()
def draw_uncertainty(analysis: Analysis) -> Figure:
    """Each source of uncertainty on its own, beside the interval that the verdicts use."""
    margin = analysis.results.plan["settings"]["margin"]
    figure = new_figure(2.4)
    panels = figure.subplots(1, len(analysis.primary), sharey=True, squeeze=False)[0]
    for axes, contrast in zip(panels, analysis.primary, strict=True):
        effect, tint = contrast.effect, colour(contrast.targeted)
        axes.set_title(_marked(contrast.name, contrast, analysis), pad=16)
        axes.tick_params(axis="y", length=0)
        if not effect or contrast.differences is None:
            say(axes, contrast.status)
            axes.set(xticks=[], frame_on=False)
            continue
        intervals = [(effect.low, effect.high), contrast.seed_interval, effect.mask_part, contrast.query_interval]
        by_mask = contrast.differences.mean(axis=0)
        effect_axis(axes, [*by_mask, *(bound for bounds in intervals for bound in bounds or ())], margin)
        axes.plot(by_mask, np.full(len(by_mask), 2), "|", color=INK, markersize=11)
        for place, bounds in enumerate(intervals):
            if bounds:
                draw_estimate(axes, place, effect.estimate, bounds, tint, primary=not place)
    label_rows(panels[0], ["Seeds and masks together", "Fit seeds", "Control masks", "Queries"])
    figure.supxlabel(EFFECT_AXIS, fontsize=9, color=MUTED)
    return figure


@styled()
def draw_headline(analysis: Analysis) -> Figure:
    """One figure that can stand alone, so it carries its evidence label."""
    plan = analysis.results.plan
    if analysis.contrasts:
        shown = [contrast for contrast in analysis.contrasts if contrast.role in (PRIMARY, SECONDARY)]
        figure, subject = draw_contrasts(analysis, shown), "Targeted exclusion minus random removal"
    else:
        figure, subject = draw_scores(analysis), "Retrieval by arm"
    labels = ", ".join(analysis.labels)
    figure.suptitle(f"{subject}: {plan['source']} source ({labels})", x=0.01, ha="left", fontweight="bold")
    figure.set_figheight(figure.get_figheight() + 0.3)
    return figure


def _marked(text: str, contrast: Contrast, analysis: Analysis) -> str:
    """Name the standing of a contrast where it is not that of its run."""
    return text if contrast.standing == analysis.results.plan["standing"] else f"{text} ({contrast.standing})"
