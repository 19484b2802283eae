"""What a study is to the registry, and the label that its results get."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controlarm.registry.carried import read_carried
from controlarm.registry.lock import Registration, read_registration, require_match
from controlarm.registry.plan import Plan, Seen

CONFIRMATORY, EXPLORATORY = "confirmatory", "exploratory"


@dataclass(frozen=True)
class Study:
    """Each study's `study.py` has one, named STUDY. The functions take the study's folder.

    `plan` is what the lock freezes, once `stages_before_lock` have run. `seen` lists the results that somebody could
    have looked at. `part_of` names the part of the results that alone rests on a dotted key of the plan, if one does.
    """

    name: str
    stages_before_lock: tuple[str, ...]
    plan: Callable[[Path], Plan]
    seen: Callable[[Path], list[Seen]]
    part_of: Callable[[str, dict[str, Any]], str | None] = lambda key, fields: None


@dataclass(frozen=True)
class Label:
    """`evidence` goes on every result. `standing` is the label that real data would have.

    `exploratory_parts` were amended after unblinding. `registration` is a `Registration.summary`, or None.
    """

    evidence: str
    standing: str
    exploratory_parts: list[str]
    registration: dict[str, Any] | None


def matching_registration(folder: Path, plan: Callable[[], Plan]) -> Registration:
    """Confirmatory work goes ahead only under exactly the registered plan, or under results carried over an upgrade."""
    registration = read_registration(folder / "registration")
    return registration if registration and read_carried(folder) else require_match(folder / "registration", plan())


def label_of(study: Study, folder: Path, purpose: str, synthetic: bool, plan: Callable[[], Plan]) -> Label:
    if purpose != CONFIRMATORY:
        return Label("synthetic" if synthetic else purpose, purpose, [], None)
    registration = matching_registration(folder, plan)
    parts = {study.part_of(key, registration.latest["plan"]) for key in registration.changed_after_unblinding}
    standing = EXPLORATORY if None in parts else CONFIRMATORY
    return Label("synthetic" if synthetic else standing, standing, sorted(filter(None, parts)), registration.summary())
