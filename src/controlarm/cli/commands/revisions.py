import json
from dataclasses import asdict

import click

from controlarm.provenance.site import project_root
from controlarm.registry.dvc_private import start_dvc

COLUMNS = (
    r"(Experiment|(params.yaml:)?(source|profile)|"
    r"(metrics/summary.json:)?(status|evidence|fits_failed|foscttm\.(O|C|D|Rv|Rp)|delta_\w+\.(estimate|direction)))$"
)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the whole records.")
@click.option("--table", is_flag=True, help="Run `dvc exp show` for all commits, with the results' columns alone.")
def command(as_json: bool, table: bool) -> None:
    """List every revision, with what changed from the one before."""
    if table:
        raise SystemExit(
            start_dvc(project_root(), "exp", "show", "--all-commits", "--drop", ".*", "--keep", COLUMNS).wait()
        )

    from controlarm.registry.plan import differences, name_changes
    from controlarm.registry.revisions import all_revisions

    revisions = all_revisions(project_root())
    by_name = {revision.name: revision for revision in revisions}
    # A run that gave no result replaces none.
    successor = {revision.supersedes: revision.name for revision in revisions if revision.status == "ok"}
    if as_json:
        records = [
            asdict(each) | {"status": each.status, "superseded_by": successor.get(each.name)} for each in revisions
        ]
        click.echo(json.dumps(records, indent=2))
        return
    if not revisions:
        click.echo("No revisions yet. Make one with `controlarm run NAME`.")
    for place, revision in enumerate(revisions):
        before = next((each for each in reversed(revisions[:place]) if each.study == revision.study), None)
        summary, settings = revision.summary, revision.settings
        status = revision.status + (f", superseded by {successor[revision.name]}" if revision.name in successor else "")
        lines = [f"{revision.date[:16].replace('T', ' ')} UTC, {revision.study} study"]
        lines[0] += "".join(f", {key} {settings[key]}" for key in ("source", "profile") if key in settings)
        if "fits_ok" in summary:
            lines[0] += f", {summary.get('evidence')}, {summary['fits_ok']} fits ok, {summary['fits_failed']} failed"
        if revision.supersedes:
            lines.append(f"supersedes {revision.supersedes}")
        if before := by_name.get(revision.supersedes or "", before):
            lines.append(
                f"changed from {before.name}: {name_changes(differences(before.settings, settings)) or 'nothing'}"
            )
        first_failure = "".join(f"{each['name']}: {each['error']}" for each in revision.failures[:1])
        notes = {"reason": revision.reason, "cause": revision.error, "first failure": first_failure}
        lines += [f"{label}: {note}" for label, note in notes.items() if note]
        click.echo("\n    ".join([f"{click.style(revision.name, bold=True)}  {status}", *lines]))
