import click

from controlarm.cli.studies import plan_and_outcomes


@click.command()
@click.option("--reason", required=True, help="Why the plan changed.")
def command(reason: str) -> None:
    """Record how the plan has changed since the lock, and what had been seen by then."""
    from controlarm.registry.document import write_document
    from controlarm.registry.lock import amend
    from controlarm.registry.plan import name_changes

    folder, plan, seen = plan_and_outcomes()
    registration = amend(folder, plan, seen, reason)
    document, record = write_document(registration, folder), registration.latest
    click.echo(f"Amended ({name_changes(record['changes']) or 'the plan is unchanged'}). Commit {document.parent}.")
    if record["after_unblinding"] and record["changes"]:
        click.echo("\n  ".join(["The results that this touches are now exploratory.", *record["caveats"][:1]]))
