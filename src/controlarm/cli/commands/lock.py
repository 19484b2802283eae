import click

from controlarm.cli.studies import plan_and_outcomes
from controlarm.errors import UserError


@click.command()
@click.option("--accept-margin", type=float, metavar="MARGIN", help="The plan's margin, to show that you accept it.")
@click.option("--reason", required=True, help="The scientific ground for the margin; not a pilot's effects.")
def command(accept_margin: float | None, reason: str) -> None:
    """Freeze the plan of this folder's study, before its results exist."""
    from controlarm.registry.document import write_document
    from controlarm.registry.lock import DOUBT, lock

    folder, plan, seen = plan_and_outcomes()
    if accept_margin != plan.margin:
        if plan.margin is None:
            raise UserError("this study's plan has no margin; leave out --accept-margin")
        raise UserError(
            f"the plan's margin is {plan.margin}; pass --accept-margin {plan.margin}, or change the setting"
        )
    registration = lock(folder, plan, seen, reason)
    document = write_document(registration, folder)
    if power := registration.lock["precision"]:
        basis = "as {fits} blind fits of {method} on {source} vary" if power.get("measured") else "on an assumption"
        chance = f"{power['power_after_holm']:.0%} after Holm"
        if cautious := power.get("cautious"):
            chance = (
                f"{cautious['power_after_holm']:.0%} after Holm if {cautious['bad_fit_rate']:.0%} of fits are bad, "
                f"which so few fits cannot exclude, and {power['power_after_holm']:.0%}"
            )
        click.echo(
            f"Power for a true loss of {power['margin']:g}: {chance}, {basis.format(**power.get('measured') or {})}."
        )
    if plan.departures:
        click.echo("\n  ".join(["Departures from the protocol:", *plan.departures]))
    if caveats := registration.lock["caveats"]:
        click.echo("\n  ".join(["The results of this plan will be exploratory, not confirmatory:", *caveats]))
        if all(caveat.startswith(DOUBT) for caveat in caveats):
            click.echo(f"To settle that, delete {folder / 'lock.json'} before any commit or run, and lock again.")
    click.echo(f"Locked. Read {document}, then commit and publish its folder before you run the study.")
