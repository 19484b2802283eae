"""The lock and its amendments: a chain of dated records, each of which holds the hash of the one before."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.git import missing_history
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.manifest import git_state, now
from controlarm.registry.history import removed_records
from controlarm.registry.plan import Plan, Seen, differences, name_changes

FORMAT_VERSION = 2  # a lock of version 1 has no `caveats`
PRECISION_FORMAT_VERSION = 1
DOUBT = "Results on these data may already have existed"


@dataclass(frozen=True)
class Registration:
    lock: dict[str, Any]
    amendments: list[dict[str, Any]]

    @property
    def records(self) -> list[dict[str, Any]]:
        return [self.lock, *self.amendments]

    @property
    def latest(self) -> dict[str, Any]:
        return self.records[-1]

    @property
    def changed_after_unblinding(self) -> set[str]:
        """The dotted keys of the plan that were amended once planned results were visible."""
        return {key for record in self.amendments if record["after_unblinding"] for key in record["changes"]}

    def summary(self) -> dict[str, Any]:
        """What a report says of the registration."""
        margins = [self.lock, *(record for record in self.amendments if "margin" in record["changes"])]
        return {
            "locked": self.lock["date"],
            "plan_sha256": sha256_json(self.latest["plan"]),
            "record_sha256": sha256_json(self.latest),
            "test": self.latest["plan"].get("test"),
            "power": self.latest["precision"],
            "departures": self.latest.get("departures", []),
            "margin_reason": margins[-1]["reason"],
            "outcomes_seen": self.lock["outcomes_seen"],
            "amendments": [
                {key: record[key] for key in ("date", "reason", "outcomes_seen", "after_unblinding")}
                | {"changes": list(record["changes"].values())}
                for record in self.amendments
            ],
        }


def read_registration(folder: Path) -> Registration | None:
    paths = sorted(folder.glob("amendment-*.json"))
    if not paths and not (folder / "lock.json").exists():
        return None
    records: list[dict[str, Any]] = []
    for path in folder / "lock.json", *paths:
        record = read_record(path, FORMAT_VERSION, {1: dict})
        if record.pop("sha256", None) != sha256_json(record):
            raise UserError(f"{path} was edited; restore it from git, and record changes with `controlarm amend`")
        if record["previous"] != (sha256_json(records[-1]) if records else None):
            raise UserError(f"the record before {path} is missing or was replaced; restore it from git")
        records.append(record)
    return Registration(records[0], records[1:])


def require_confirmatory(profile_name: str, purpose: str) -> None:
    if purpose != "confirmatory":
        raise UserError(f"the profile {profile_name} is not confirmatory; set `profile: confirmatory` in params.yaml")


def require_match(folder: Path, plan: Plan) -> Registration:
    """The registration, if it is for exactly this plan."""
    registration = read_registration(folder)
    if not registration:
        raise UserError("confirmatory results need a registered plan; run `controlarm lock` first")
    if changes := differences(registration.latest["plan"], plan.fields):
        raise UserError(
            f"the plan differs from the one that `controlarm lock` froze ({name_changes(changes)}); "
            "undo that, or record it with `controlarm amend --reason TEXT`"
        )
    return registration


def lock(folder: Path, plan: Plan, seen: Sequence[Seen], reason: str) -> Registration:
    """Freeze a plan. `reason` is the ground on which its margin was accepted.

    The lock's `caveats` say why somebody may have seen its results already; with any, they are exploratory.
    """
    if registration := read_registration(folder):
        raise UserError(f"the plan was locked on {registration.lock['date']}; change it with `controlarm amend`")
    caveats = _caveats(folder, plan.outcomes, seen)
    draft = {"study": plan.study, "date": now(), "plan": plan.fields, "outcomes": sorted(plan.outcomes)}
    caveats += removed_records(folder.parent, [draft])
    return Registration(_append(folder / "lock.json", plan, seen, reason, None, caveats=caveats), [])


def amend(folder: Path, plan: Plan, seen: Sequence[Seen], reason: str) -> Registration:
    registration = read_registration(folder)
    if not registration:
        raise UserError("there is no plan to amend; run `controlarm lock` first")
    records = registration.records
    # Every version's results count: looking at one set of seeds and then registering another is not blind.
    planned = plan.outcomes.union(*(record["outcomes"] for record in records))
    caveats = _caveats(folder, planned, seen)
    unblinded = bool(caveats) or registration.latest.get("after_unblinding", False)
    changes = differences(registration.latest["plan"], plan.fields)
    path = folder / f"amendment-{len(records):03}.json"
    record = _append(
        path, plan, seen, reason, records[-1], changes=changes, after_unblinding=unblinded, caveats=caveats
    )
    return Registration(registration.lock, [*registration.amendments, record])


def _caveats(folder: Path, planned: frozenset[str], seen: Sequence[Seen]) -> list[str]:
    caveats = [
        f"Results on these data already existed: {item.description}." for item in seen if item.outcomes & planned
    ]
    if caveats:
        return caveats
    doubts = [f"this site cannot compare these data with those of {item.description}" for item in seen if item.doubtful]
    doubts += filter(None, [missing_history(folder.parent)])
    return [f"{DOUBT}: {doubt}." for doubt in doubts]


def _append(
    path: Path, plan: Plan, seen: Sequence[Seen], reason: str, previous: dict[str, Any] | None, **more: Any
) -> dict[str, Any]:
    if not reason.strip():
        raise UserError("the reason is empty; give one with --reason TEXT")
    record = {
        "study": plan.study,
        "date": now(),
        "git": git_state(Path()),
        "reason": reason,
        **more,
        "outcomes_seen": [item.description for item in seen],
        "precision": _precision(path.parent, plan),
        "departures": list(plan.departures),
        "plan": plan.fields,
        "outcomes": sorted(plan.outcomes),
        "previous": previous and sha256_json(previous),
    }
    write_json(path, {"format_version": FORMAT_VERSION, **record, "sha256": sha256_json(record)})
    return record


def _precision(folder: Path, plan: Plan) -> dict[str, Any] | None:
    if plan.budget is None:
        return None
    if not (folder / "precision.json").exists():
        raise UserError("the plan's precision has not been assessed; run `controlarm precision` first")
    assessment, planned = (
        read_record(folder / "precision.json", PRECISION_FORMAT_VERSION),
        plan.budget | {"margin": plan.margin},
    )
    if changes := differences({key: assessment.get(key) for key in planned}, planned):
        raise UserError(
            f"the precision was assessed for another plan ({name_changes(changes)}); run `controlarm precision` again"
        )
    return assessment
