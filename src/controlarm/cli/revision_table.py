"""The text of `controlarm revisions`."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import click

from controlarm.registry.changes import changes, effects
from controlarm.registry.plan import name_changes
from controlarm.registry.revisions import Revision, predecessor

WIDTH, LABEL_WIDTH = 120, 12


def successors(revisions: Sequence[Revision]) -> dict[str | None, str]:
    """A run that gave no result replaces none."""
    return {revision.supersedes: revision.name for revision in revisions if revision.status == "ok"}


def revision_lines(revisions: Sequence[Revision]) -> Iterator[str]:
    for revision in revisions:
        successor = successors(revisions).get(revision.name)
        status = revision.status + (f", superseded by {successor}" if successor else "")
        heading = textwrap.fill(f"{revision.name}  {status}", WIDTH)
        yield heading.replace(revision.name, click.style(revision.name, bold=True), 1)
        for label, text in _facts(revision, predecessor(revision, revisions)):
            first, later = f"  {label:{LABEL_WIDTH - 1}} ", " " * (LABEL_WIDTH + 2)
            lines = textwrap.wrap(text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)
            yield from (line.replace("\N{NO-BREAK SPACE}", " ") for line in lines)


def _facts(revision: Revision, before: Revision | None) -> Iterator[tuple[str, str]]:
    summary, settings = revision.summary, revision.settings
    about = [f"{revision.date[:16].replace('T', ' ')} UTC", f"{revision.study} study"]
    about += [f"{key} {settings[key]}" for key in ("source", "profile", "experiment") if key in settings]
    about += [summary["evidence"]] if "evidence" in summary else []
    about += [f"{summary['fits_ok']} fits ok, {summary['fits_failed']} failed"] if "fits_ok" in summary else []
    yield "run", ", ".join(about)
    if before:
        found = changes(before, revision)
        yield "changed", f"from {before.name}: {name_changes(dict(zip(found, found, strict=True))) or 'nothing'}"
    if revision.supersedes:
        yield "supersedes", f"{revision.supersedes}: {revision.reason}"
    elif revision.reason:
        yield "reason", revision.reason
    for name, scores in summary.items():
        if isinstance(scores, Mapping) and not any(effects({name: scores})):
            numbers = {key: value for key, value in scores.items() if isinstance(value, int | float)}
            yield name, "   ".join(f"{key}\N{NO-BREAK SPACE}{value:.4g}" for key, value in numbers.items())
    for name, interval, direction in effects(summary):
        yield "effect", f"{name:17} {interval}  {direction}"
    yield "cause", revision.error or ""
    for failure in revision.failures[:1]:
        yield "failure", f"{failure['name']}: {failure['error']}"
