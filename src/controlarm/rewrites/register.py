"""What `controlarm lock` and `controlarm amend` ask of the rewrites study."""

from pathlib import Path

from controlarm.provenance.formats import read_record
from controlarm.registry.plan import Plan, Seen
from controlarm.rewrites import layout
from controlarm.rewrites.frames import read_frame
from controlarm.rewrites.registration import plan_of
from controlarm.rewrites.seen import FORMAT_VERSION, original_ids, scorings
from controlarm.rewrites.splits.split import load_split
from controlarm.rewrites.systems.outside import outputs_for
from controlarm.rewrites.systems.runs import load_runs

STAGES_BEFORE_LOCK = ("score_development",)


def current_plan(folder: Path) -> Plan:
    """An outside system must have all its outputs by now, since its file is frozen."""
    confirmatory = load_split(folder).confirmatory
    for run in load_runs(folder):
        if run.kind == "outside":
            outputs_for(run.system, read_frame(folder / run.folder / "outputs.parquet"), confirmatory)
    return plan_of(folder)


def outcomes_seen(folder: Path) -> list[Seen]:
    """This site's scorings, and the last one of the study, which may have come with a clone."""
    seen = [
        Seen(f"{len(ids):,} confirmatory originals, scored on {date}", ids)
        for date, ids in scorings(layout.CONFIRMATORY)
    ]
    if (folder / layout.SCORED).exists():
        last = frozenset(read_record(folder / layout.SCORED, FORMAT_VERSION)["outcomes"])
        if last.difference(*(item.outcomes for item in seen)):
            seen.append(Seen(f"the confirmatory scoring in {layout.SCORED}", last))
    developed_on = frozenset[str]().union(*(ids for _, ids in scorings(layout.DEVELOPMENT)))
    if moved := developed_on.intersection(original_ids(load_split(folder).confirmatory)):
        seen.append(
            Seen(f"{len(moved):,} confirmatory originals were scored as val under an earlier split", frozenset())
        )
    return [*seen, Seen("the scores of every system on val", frozenset())]
