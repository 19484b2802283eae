"""What a study is to the registry, and the label that its results get."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import project_root
from controlarm.registry.carried import read_carried
from controlarm.registry.history import recorded_runs, remember_use, removed_records
from controlarm.registry.lock import Registration, read_registration, require_match
from controlarm.registry.plan import Plan, Seen, name_changes

CONFIRMATORY, EXPLORATORY = "confirmatory", "exploratory"
CAVEATS = "data/code/caveats.txt"


@dataclass(frozen=True)
class Study:
    """Each study's `study.py` has one, named STUDY. The functions take the study's folder.

    `plan` is what the lock freezes, once `stages_before_lock` have run. `seen` lists the results that somebody could
    have looked at. `part_of` names the part of the results that alone rests on a dotted key of the plan, if one does.
    `shown` gives the outcomes that a run of the present settings records in its schedule.
    """

    name: str
    stages_before_lock: tuple[str, ...]
    plan: Callable[[Path], Plan]
    seen: Callable[[Path], list[Seen]]
    part_of: Callable[[str, dict[str, Any]], str | None] = lambda key, fields: None
    shown: Callable[[Path], list[str]] = field(kw_only=True)


@dataclass(frozen=True)
class Label:
    """`evidence` goes on every result. `standing` is the label that real data would have.

    `exploratory_parts` were amended after unblinding. `registration` is None, or a `Registration.summary` with the
    `caveats` that make a registered run exploratory.
    """

    evidence: str
    standing: str
    exploratory_parts: list[str]
    registration: dict[str, Any] | None


def matching_registration(folder: Path, plan: Callable[[], Plan]) -> Registration:
    """Confirmatory work goes ahead only under exactly the registered plan, or under results carried over an upgrade."""
    registration = read_registration(folder / "registration")
    return registration if registration and read_carried(folder) else require_match(folder / "registration", plan())


def label_of(
    study: Study,
    folder: Path,
    purpose: str,
    synthetic: bool,
    plan: Callable[[], Plan],
    own_caveats: Callable[[], list[str]] = list,
) -> Label:
    """Confirmatory means that nobody could have seen the effect before the plan was fixed.

    `own_caveats` gives what else the study knows against a registered run.
    """
    if purpose != CONFIRMATORY:
        return Label("synthetic" if synthetic else purpose, purpose, [], None)
    registration = matching_registration(folder, plan)
    remember_use(folder, registration.latest)
    parts = {key: study.part_of(key, registration.latest["plan"]) for key in registration.changed_after_unblinding}
    caveats = list(registration.lock.get("caveats", []))
    if not _under_first_rules(folder, registration):
        caveats += history_caveats(folder)
        caveats = caveats or _seen_before(study.seen(folder), registration)
    if central := sorted(key for key, part in parts.items() if part is None):
        changed = name_changes(dict(zip(central, central, strict=True)))
        caveats.append(f"The plan was amended once its results could have been seen ({changed}).")
    caveats += own_caveats()
    standing, summary = EXPLORATORY if caveats else CONFIRMATORY, registration.summary()
    summary["caveats"] = [*dict.fromkeys(caveats)]
    return Label("synthetic" if synthetic else standing, standing, sorted({*filter(None, parts.values())}), summary)


def history_caveats(folder: Path) -> list[str]:
    """What git and the ledger hold against the registration. A fetch or a pull can add to it at any time."""
    registration = read_registration(folder / "registration")
    if not registration or _under_first_rules(folder, registration):
        return []
    runs = recorded_runs(folder, registration.lock["study"])
    seen = (
        []
        if registration.lock.get("caveats")
        else [Seen(each.description, each.outcomes, date=each.date) for each in runs]
    )
    return [*removed_records(folder, registration.records)] or _seen_before(seen, registration)


def caveats_bytes(folder: Path) -> bytes:
    """The file CAVEATS. The stage that gives the label depends on it, since DVC cannot see git's history."""
    try:
        caveats = history_caveats(folder)
    except UserError:  # a damaged registration, which stops only a run that goes by it
        caveats = []
    return "\n".join(caveats or ["None."]).encode()  # DVC warns of an empty file


def require_current(folder: Path, summary: dict[str, Any] | None) -> None:
    """For a stage that takes its label from an earlier one, and that DVC lets a user run alone."""
    if not summary or read_carried(folder):
        return
    registration, root = read_registration(folder / "registration"), project_root(folder)
    if not registration or summary.get("record_sha256") != sha256_json(registration.latest):
        raise UserError("the registration has changed since the stage plan ran; run `dvc repro`")
    for path, digest in registration.latest["plan"]["code"].items():
        if not (root / path).is_file() or sha256_file(root / path) != digest:
            raise UserError(f"{path} is not as the lock froze it; undo that, or record it with `controlarm amend`")


def _under_first_rules(folder: Path, registration: Registration) -> bool:
    """Results carried over from release 0.1.0 keep the label that its rules gave them."""
    return "caveats" not in registration.latest and bool(read_carried(folder))


def _seen_before(seen: list[Seen], registration: Registration) -> list[str]:
    """Results from before the plan was last changed blind, which the site that changed it did not know of."""
    blind = [record for record in registration.amendments if record["changes"] and not record["after_unblinding"]]
    fixed = (blind or [registration.lock])[-1]["date"]
    planned = {outcome for record in (registration.lock, *blind) for outcome in record["outcomes"]}
    return [
        f"Results on these data already existed: {item.description}."
        for item in seen
        if item.date and item.date < fixed and item.outcomes & planned
    ][:1]
