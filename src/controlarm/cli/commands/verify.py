from pathlib import Path

import click

from controlarm.cli.studies import current_study
from controlarm.errors import UserError
from controlarm.provenance.site import project_root

LABELS = {True: "ok", False: "FAILED", None: "unchecked"}


@click.command()
@click.option(
    "--mend", is_flag=True, help="First derive bad masks again, and delete corrupted copies from cache and remote."
)
def command(mend: bool) -> None:
    """Recompute what this folder's study reports, and check the main study's masks against this site's own rows."""
    from controlarm.cli.preflight import check_pinned_files
    from controlarm.cli.replay import check_finished, check_reported
    from controlarm.cli.schedule_check import check_schedule

    root, (name, study) = project_root(), current_study()
    check_pinned_files(study)
    checks: list[tuple[bool | None, str]] = []
    if study == root:
        checks += _check_masks_and_fits(root, mend)
    elif mend:
        raise UserError(f"--mend is for the main study's masks; leave it out, or change to {root}")
    checks += check_finished(study)
    if all(passed for passed, _ in checks):
        checks += [check_schedule(root, name, study), *check_reported(root, study)]
    for passed, line in checks:
        click.echo(f"{LABELS[passed]:10}{line}")
    made = [passed for passed, _ in checks if passed is not None]
    if not made:
        raise UserError("this site has no results of this study to check; run `dvc repro`")
    if not all(made):
        raise UserError(f"{made.count(False)} of {len(made)} checks failed")


def _check_masks_and_fits(root: Path, mend: bool) -> list[tuple[bool, str]]:
    from controlarm.studies.overlap.verify import check_fits, check_masks, mend_masks, own_population

    population = own_population(root)
    if mend and (mended := list(mend_masks(root, population))):
        click.echo("\n".join([*mended, "Store the mended masks with `dvc repro masks` and `dvc push masks`."]))
    checks = list(check_masks(root, population))
    if (root / "data/fits").exists() and all(passed for passed, _ in checks):
        checks.append(check_fits(root / "data"))
    return checks
