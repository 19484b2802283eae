"""The pretraining study's report."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from controlarm.provenance.formats import read_record
from controlarm.report.figures import BLUE, INK, MUTED, ORANGE, annotate_rows, label_rows, new_figure, styled
from controlarm.report.forest import ForestRow, draw_forest
from controlarm.report.numbers import number
from controlarm.report.page import render_page
from controlarm.stats.components import Decomposition
from controlarm.studies.pretraining.analysis import COMPONENTS, EFFECTS, FORMAT_VERSION, Analysis
from controlarm.studies.pretraining.design import CORPORA, OBJECTIVES

COLOURS = dict(zip(OBJECTIVES, (BLUE, ORANGE), strict=True))
LINES = dict(zip(CORPORA, ("-", "--"), strict=True))


def pretraining_report(analysis: Analysis, data: Path) -> str:
    parts = analysis.decomposition
    return render_page(
        "studies/pretraining/assets/report.html",
        analysis=analysis,
        plan=analysis.plan,
        parts=parts,
        components=COMPONENTS,
        corpora=read_record(data / "corpora/corpora.json", FORMAT_VERSION),
        audit=read_record(data / "audit.json", FORMAT_VERSION),
        manifests=[
            read_record(data / "manifests" / f"{member.name}.json", FORMAT_VERSION) for member in analysis.trainings
        ],
        scores=draw_scores(analysis),
        effects=parts and draw_effects(parts),
        losses=draw_losses(analysis),
    )


@styled()
def draw_scores(analysis: Analysis) -> Figure:
    encoders = analysis.encoders
    figure = new_figure(0.9 + 0.27 * len(encoders))
    axes = figure.subplots()
    for place, encoder in enumerate(encoders.iter_rows(named=True)):
        scores = analysis.fits.filter(encoder=encoder["encoder"])["foscttm"].drop_nulls().to_numpy()
        axes.plot(scores, np.full(len(scores), place), "o", color=COLOURS[encoder["objective"]], alpha=0.6, mew=0)
        axes.plot(encoder["paired_ceiling"], place, "D", color=MUTED, mfc="white", markersize=5)
        if encoder["foscttm"] is not None:
            axes.plot(encoder["foscttm"], place, "|", color=INK, markersize=12)
    axes.axvline(0.5, color=MUTED, linestyle="--", linewidth=0.8)
    axes.text(0.5, 1.01, "chance", transform=axes.get_xaxis_transform(), ha="center", va="bottom", size=8)
    axes.set_xlim(left=0)
    axes.set_xlabel("FOSCTTM of the clean queries (lower is better)")
    axes.grid(axis="y")
    label_rows(axes, encoders["encoder"].to_list())
    annotate_rows(axes, dict(enumerate(map(number, encoders["foscttm"]))))
    return figure


def draw_effects(parts: Decomposition) -> Figure:
    effects = {label: parts.effects[key] for key, label in EFFECTS.items()}
    rows = [ForestRow(label, (each.value, each.low, each.high)) for label, each in effects.items()]
    return draw_forest({"Effects": rows}, "difference in FOSCTTM")


@styled()
def draw_losses(analysis: Analysis) -> Figure:
    figure = new_figure(2.8)
    panels = dict(zip(OBJECTIVES, figure.subplots(1, len(OBJECTIVES), squeeze=False)[0], strict=True))
    first_seed = next(iter(analysis.trainings)).seed
    for member, record in analysis.trainings.items():
        steps, losses = ([entry[key] for entry in record["history"]] for key in ("step", "validation_loss"))
        label = f"corpus {member.corpus}" if member.seed == first_seed else None
        style = {"color": COLOURS[member.objective], "linewidth": 1, "marker": ".", "label": label}
        panels[member.objective].plot(steps, losses, LINES[member.corpus], **style)
    for objective, axes in panels.items():
        axes.set(title=objective, xlabel="step", ylabel="validation loss a token")
        axes.legend()
    return figure
