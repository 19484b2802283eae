"""The leakage study's report. It shows counts and scores, and none of the items. Its words are in assets/."""

from matplotlib.figure import Figure

from controlarm.comparison.figure import among_masks
from controlarm.leaks.audit.result import MEANINGS
from controlarm.provenance.formats import read_json
from controlarm.registry.study import Label
from controlarm.report.figures import INK, label_rows, new_figure, styled, wrapped
from controlarm.report.page import render_page
from controlarm.stats.items import ALL, CLEAN, LEAKED
from controlarm.studies.leakage.analysis import Finding
from controlarm.studies.leakage.masks import CLEANED
from controlarm.studies.leakage.outputs import tables_of
from controlarm.studies.leakage.schedule import IMPORTED, Schedule


def leakage_report(schedule: Schedule, findings: list[Finding], label: Label) -> str:
    design, masks = schedule.design, schedule.masks
    return render_page(
        "studies/leakage/assets/report.html",
        evidence_label=", ".join(dict.fromkeys([label.evidence, label.standing])),
        design=design,
        label=label,
        masks=masks,
        removed=len(masks.removed.get(CLEANED, ())),
        findings=findings,
        tables=tables_of(findings, masks, label),
        audit=read_json(design.folder / "data/audit.json"),
        meanings=MEANINGS,
        imported=IMPORTED in design.profile.methods,
        draw=draw_scores,
    )


@styled()
def draw_scores(finding: Finding, narrow: bool = False) -> Figure:
    assert finding.comparison
    verdicts = finding.comparison.verdicts
    shown = [name for name in (ALL, LEAKED, CLEAN) if name in verdicts]
    figure = new_figure(1.4 + 0.6 * len(shown) + 0.5 * narrow, narrow)
    axes = figure.subplots()
    for row, name in enumerate(shown):
        among_masks(axes, verdicts[name], row)
    axes.plot([finding.comparison.all_rows.mean()] * 2, [-0.35, 0.35], color=INK, label="Nothing removed")
    label_rows(axes, [name.capitalize() + ("\n" if narrow else " ") + "test items" for name in shown])
    axes.set_xlabel(
        wrapped(f"{finding.metric} ({'higher' if finding.higher_is_better else 'lower'} is better)", figure)
    )
    axes.grid(axis="x")
    figure.legend(loc="outside lower center", ncols=1 if narrow else 3)
    return figure
