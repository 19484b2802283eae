"""The registration as a document to read and to publish."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from controlarm.provenance.atomic import write_text
from controlarm.provenance.hashes import sha256_json
from controlarm.registry.lock import Registration
from controlarm.registry.plan import flatten


def write_document(registration: Registration, folder: Path) -> Path:
    lock = registration.lock
    lines = [
        f"# Registration of the {lock['study']} study",
        "",
        f"Locked on {lock['date']}, at commit {lock['git']['commit']}.",
        f"The plan's SHA-256 is `{sha256_json(lock['plan'])}`.",
        *_section("Grounds", [_text(lock["reason"])]),
        *_section("Outcomes visible at the lock", _seen(lock)),
    ]
    if caveats := lock.get("caveats"):
        lines += _section("Why the results are exploratory", [f"- {_text(caveat)}" for caveat in caveats])
    for name, value in lock["plan"].items():
        lines += _section(name.replace("_", " ").capitalize(), _fields(value))
    if departures := lock.get("departures"):
        lines += _section("Departures from the protocol", [f"- {_text(sentence)}" for sentence in departures])
    if lock["precision"]:
        lines += _section("Expected precision", _fields(lock["precision"]))
    for number, record in enumerate(registration.amendments, 1):
        standing = (
            "Planned results could have been seen, so those that this amendment touches are exploratory."
            if record["after_unblinding"]
            else "No planned result was visible."
        )
        changes = [f"- {_text(change)}" for change in record["changes"].values()] or ["The plan is unchanged."]
        body = [
            _text(record["reason"]),
            "",
            standing,
            "",
            *changes,
            "",
            "Outcomes visible by then:",
            "",
            *_seen(record),
        ]
        body += ["", f"The plan's SHA-256 is now `{sha256_json(record['plan'])}`."]
        if record["precision"] != lock["precision"]:
            body += ["", "Expected precision:", "", *_fields(record["precision"])]
        lines += _section(f"Amendment {number}, {record['date']}", body)
    write_text(folder / "REGISTRATION.md", "\n".join(lines) + "\n")
    return folder / "REGISTRATION.md"


def _section(title: str, body: list[str]) -> list[str]:
    return ["", f"## {title}", "", *body]


def _seen(record: Mapping[str, Any]) -> list[str]:
    return [f"- {_text(sentence)}" for sentence in record["outcomes_seen"]] or ["None was found."]


def _fields(value: object) -> list[str]:
    if not isinstance(value, Mapping):
        return [_text(value)]
    rows = [f"| `{key}` | {_text(item)} |" for key, item in flatten(value).items()]
    return ["| item | value |", "|---|---|", *rows] if rows else ["None."]


def _text(value: object) -> str:
    """Users' text stays text in Markdown."""
    text = ", ".join(map(str, value)) if isinstance(value, list) else "none" if value is None else str(value)
    return re.sub(r"[\\`*\[\]<>|#&]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
