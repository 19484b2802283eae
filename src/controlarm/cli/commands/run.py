import click

from controlarm.cli.names import check_name
from controlarm.errors import UserError
from controlarm.provenance.site import project_root


@click.command()
@click.argument("name", callback=check_name)
@click.option("-S", "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change params.yaml or the profile.")
@click.option("--supersedes", metavar="OLD", help="The revision that this one replaces. Its record stays.")
@click.option("--reason", help="Why it replaces OLD.")
def command(name: str, overrides: tuple[str, ...], supersedes: str | None, reason: str | None) -> None:
    """Run the overlap study as the revision NAME, and record it however it ends."""
    from controlarm.cli.revision_run import run_revision

    if supersedes and not (reason or "").strip():
        raise UserError("--supersedes needs --reason TEXT")
    revision = run_revision(project_root(), name, overrides, supersedes, reason)
    if revision.status != "ok":
        cause = revision.error or f"{revision.failures[0]['name']}: {revision.failures[0]['error']}"
        raise UserError(f"the revision {name} is recorded as {revision.status} ({cause}); retry it under a new name")
    click.echo(f"Recorded the revision {name}. Commit the revisions folder to keep it.")
