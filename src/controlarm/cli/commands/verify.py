import click

from controlarm.errors import UserError
from controlarm.provenance.site import project_root


@click.command()
@click.option(
    "--mend", is_flag=True, help="First derive bad masks again, and delete corrupted copies from cache and remote."
)
def command(mend: bool) -> None:
    """Check the masks against this site's own rows, and the reported numbers against the stored ranks."""
    from controlarm.overlap.verify import check_masks, mend_masks, own_population
    from controlarm.report.verify import check_numbers

    root = project_root()
    population = own_population(root)
    if mend and (mended := list(mend_masks(root, population))):
        click.echo("\n".join([*mended, "Store the mended masks with `dvc repro masks` and `dvc push masks`."]))
    checks = list(check_masks(root, population))
    if not (root / "data/fits").exists():
        click.echo("There are no fits at this site, so no reported number was checked.")
    elif all(passed for passed, _ in checks):
        checks += check_numbers(root)
    for passed, line in checks:
        click.echo(f"{'ok' if passed else 'FAILED':7}{line}")
    if failed := sum(not passed for passed, _ in checks):
        raise UserError(f"{failed} of {len(checks)} checks failed")
