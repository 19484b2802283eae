"""What `controlarm lock` and `controlarm amend` ask of the rewrites study."""

from pathlib import Path

from controlarm.errors import UserError
from controlarm.registry.history import with_recorded_runs
from controlarm.registry.lock import read_registration
from controlarm.registry.plan import Plan, Seen
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import read_frame
from controlarm.studies.rewrites.registration import UNEXPOSED, plan_of
from controlarm.studies.rewrites.seen import EXPORTED, noted_originals, original_ids, outcome_ids
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.outside import outputs_for
from controlarm.studies.rewrites.systems.runs import load_runs

STAGES_BEFORE_LOCK = ("score_development",)


def current_plan(folder: Path) -> Plan:
    """An outside system must have all its outputs by now, and must not have been handed the originals to come."""
    plan, registration = plan_of(folder), read_registration(folder / layout.REGISTRATION)
    source, confirmatory = plan.fields["source"], load_split(folder).confirmatory
    if registration and (locked := registration.lock["plan"]["source"]) != source:
        raise UserError(
            f"{folder / layout.REGISTRATION} holds the lock of the source {locked}; "
            f"to register {source}, move its records elsewhere and run `controlarm lock`"
        )
    exposed = len(noted_originals(EXPORTED).intersection(original_ids(confirmatory)))
    split_id = plan.fields["data"]["sha256"][:12]
    for run in load_runs(folder):
        if run.kind == "outside":
            outputs_for(run.system, read_frame(folder / run.folder / "outputs.parquet"), confirmatory)
            if exposed and plan.fields["systems"][run.system].get(UNEXPOSED) != split_id:
                raise UserError(
                    f"{exposed:,} confirmatory originals were exported for training under an earlier split; if the "
                    f"system {run.system} has never seen them, or was trained anew, say so in "
                    f'conf/source/{source}.yaml with `retrained: {{{run.system}: "{split_id}"}}`'
                )
    return plan


def outcomes_seen(folder: Path) -> list[Seen]:
    """One confirmatory original that was scored before is enough for the plan's results to count as seen."""
    pairs, seen = load_split(folder).confirmatory, []
    confirmatory = set(original_ids(pairs))
    if scored := noted_originals(layout.CONFIRMATORY):
        again = len(scored & confirmatory)
        outcomes = frozenset(scored.union(outcome_ids(pairs) if again else ()))
        seen.append(Seen(f"{len(scored):,} originals scored as confirmatory, {again:,} of them in this plan", outcomes))
    seen = with_recorded_runs(folder, seen)
    for use, words in (layout.DEVELOPMENT, "scored as val"), (EXPORTED, "exported for training"):
        if moved := len(noted_originals(use) & confirmatory):
            seen.append(Seen(f"{moved:,} confirmatory originals were {words} under an earlier split", frozenset()))
    return [*seen, Seen("the scores of every system on val", frozenset())]
