import json
from dataclasses import asdict

import click

from controlarm.provenance.site import project_root
from controlarm.registry.dvc_private import start_dvc

COLUMNS = r"(Experiment|(metrics/\w+.json:)?(changed|delta_\w+|status|evidence|fits_failed|foscttm\.\w+))$"


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the whole records.")
@click.option("--table", is_flag=True, help="Run `dvc exp show` for all commits, with the results' columns alone.")
def command(as_json: bool, table: bool) -> None:
    """Compare the revisions: how each ended, what changed from the one before, and what it found."""
    if table:
        raise SystemExit(
            start_dvc(project_root(), "exp", "show", "--all-commits", "--drop", ".*", "--keep", COLUMNS).wait()
        )

    from controlarm.cli.revision_table import revision_lines, successors
    from controlarm.registry.revisions import all_revisions

    revisions = all_revisions(project_root())
    successor = successors(revisions)
    if as_json:
        records = [
            asdict(each) | {"status": each.status, "superseded_by": successor.get(each.name)} for each in revisions
        ]
        click.echo(json.dumps(records, indent=2))
    else:
        click.echo("\n".join(revision_lines(revisions)) or "No revisions yet. Make one with `controlarm run NAME`.")
