"""The rewrites study as the registry sees it, and the label that its registration gives a run."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.registry.history import distinct, recorded_runs
from controlarm.registry.lock import read_registration
from controlarm.registry.plan import Plan, Seen
from controlarm.registry.study import Study, label_of
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.frames import read_frame
from controlarm.studies.rewrites.params import load_params
from controlarm.studies.rewrites.plan import (
    FORMAT_VERSION,
    UNEXPOSED,
    Standing,
    plan_of,
    rank_systems,
    source_registration,
)
from controlarm.studies.rewrites.seen import EXPORTED, noted, original_ids, source_originals
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.outside import outputs_for
from controlarm.studies.rewrites.systems.runs import B0, load_runs


def current_plan(folder: Path) -> Plan:
    """An outside system must have all its outputs by now, and must not have been handed the originals to come."""
    plan, registration = plan_of(folder), read_registration(folder / layout.REGISTRATION)
    source, confirmatory = plan.fields["source"], load_split(folder).confirmatory
    if registration and (locked := registration.lock["plan"]["source"]) != source:
        raise UserError(
            f"{folder / layout.REGISTRATION} holds the lock of the source {locked}; "
            f"to register {source}, move its records elsewhere and run `controlarm lock`"
        )
    exported, unknown = source_originals(folder).read(noted(EXPORTED))
    count = len(exported.intersection(original_ids(confirmatory)))
    exposed = f"{count:,} confirmatory originals were" if count else "confirmatory originals may have been" * unknown
    split_id = plan.fields["data"]["sha256"][:12]
    for run in load_runs(folder):
        if run.kind == "outside":
            outputs_for(run.system, read_frame(folder / run.folder / "outputs.parquet"), confirmatory)
            if exposed and plan.fields["systems"][run.system].get(UNEXPOSED) != split_id:
                raise UserError(
                    f"{exposed} exported for training under an earlier split; if the "
                    f"system {run.system} has never seen them, or was trained anew, say so in "
                    f'conf/source/{source}.yaml with `retrained: {{{run.system}: "{split_id}"}}`'
                )
    return plan


def outcomes_seen(folder: Path) -> list[Seen]:
    """An earlier scoring of this source, or of even one of these confirmatory originals, counts as seen."""
    source, pairs, seen = source_originals(folder), load_split(folder).confirmatory, []
    confirmatory, runs = set(original_ids(pairs)), recorded_runs(folder, "rewrites")
    for name, entries in ("", noted(layout.CONFIRMATORY)), *((run.description, run.outcomes) for run in runs):
        scored, unknown = source.read(entries)
        again, digests = len(scored & confirmatory), {entry.partition(":")[0] for entry in entries}
        counted = f"{len(scored):,} originals scored as confirmatory, {again:,} of them in this plan"
        outcomes = frozenset([*entries, *digests, *source.outcomes(pairs) * bool(again)])
        if entries:
            seen.append(
                Seen(name or (counted if scored else f"the scoring that {layout.SEEN}/ notes"), outcomes, unknown)
            )
    seen = distinct(seen)
    for use, words in (layout.DEVELOPMENT, "scored as val"), (EXPORTED, "exported for training"):
        if moved := len(source.read(noted(use))[0] & confirmatory):
            seen.append(Seen(f"{moved:,} confirmatory originals were {words} under an earlier split", frozenset()))
    return [*seen, Seen("the scores of every system on val", frozenset())]


def outcomes_shown(folder: Path) -> list[str]:
    return source_originals(folder).outcomes(load_split(folder).confirmatory) if source_registration(folder) else []


def part_of(key: str, fields: dict[str, Any]) -> str | None:
    """An amendment that only adds or changes a system other than B0 and the chosen one touches that alone."""
    system = key.removeprefix("systems.").rpartition(".")[0]
    return system if key.startswith("systems.") and system not in (B0, fields["chosen_system"]) else None


def write_standing() -> None:
    params, registration = load_params(), source_registration()
    synthetic, purpose = load_source(params.source).synthetic, layout.CONFIRMATORY if registration else "exploratory"
    label = label_of(STUDY, Path(), purpose, synthetic, lambda: plan_of(Path()))
    records = [registration.lock, *registration.amendments] if registration else []
    blind = [record for record in records if not record.get("after_unblinding")]
    standing = Standing(
        params.source,
        params.experiment,
        synthetic,
        label.evidence,
        label.standing if registration else layout.DEVELOPMENT,
        rank_systems(Path()),
        list(blind[-1]["plan"]["systems"]) if blind else [],
        label.exploratory_parts,
        label.registration,
    )
    write_json(layout.PLAN, {"format_version": FORMAT_VERSION, **asdict(standing)})


STUDY = Study("rewrites", ("score_development",), current_plan, outcomes_seen, part_of, shown=outcomes_shown)
