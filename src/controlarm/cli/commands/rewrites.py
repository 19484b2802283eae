"""`controlarm rewrites`: files into and out of the rewrites study."""

import contextlib
from pathlib import Path

import click

from controlarm.cli.names import check_name
from controlarm.errors import UserError
from controlarm.provenance.site import project_root


@click.group()
def command() -> None:
    """Bring files into the rewrites study, and take sheets out."""


@command.command()
@click.argument(
    "kind", type=click.Choice(["source", "system", "corpus", "ratings", "labels", "ledger"]), metavar="KIND"
)
@click.argument("name", callback=check_name)
@click.argument("path", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--replace", is_flag=True, help="Pin these files although NAME already pins others.")
@click.option("--original", metavar="COLUMN", help="A source's column of originals.")
@click.option("--rewrite", metavar="COLUMN", multiple=True, help="Its column of rewrites. Repeat it for each prompt's.")
@click.option("--doc-id", metavar="COLUMN", help="Its column of documents.")
@click.option("--column", "others", metavar="FIELD=COLUMN", multiple=True, help="Any other, such as year=published.")
def add(
    kind: str,
    name: str,
    path: Path,
    replace: bool,
    original: str | None,
    rewrite: tuple[str, ...],
    doc_id: str | None,
    others: tuple[str, ...],
) -> None:
    """Pin the file or folder PATH by a keyed SHA-256 under NAME.

    \b
    source   pairs: doc_id, original, rewrite, and any further fields
    system   an outside system's outputs: pair_id, output
    corpus   texts to search for the originals: .txt, or a column `text`
    ratings  filled-in rating sheets
    labels   the filled-in error sheet
    ledger   API spend: cost, and optionally currency and job

    All but a source belong to the source that params.yaml names.
    """
    from controlarm.studies.rewrites.add import add_files

    if unpaired := [other for other in others if "=" not in other]:
        raise UserError(f"--column {unpaired[0]} names no field; write it like year=published")
    columns = dict(other.split("=", 1) for other in others)
    texts = {"original": original, "rewrite": list(rewrite), "doc_id": doc_id}
    with contextlib.chdir(_study()):
        click.echo(
            add_files(kind, name, path, replace, columns | {key: value for key, value in texts.items() if value})
        )


@command.command()
@click.argument(
    "what", type=click.Choice(["inputs", "pilot", "ratings", "errors", "quarantine", "items"]), metavar="WHAT"
)
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def export(what: str, folder: Path) -> None:
    """Write tables from the last `dvc repro` into FOLDER.

    \b
    inputs      the rewrites for an outside system, and its training pairs
    pilot       the raters' calibration sheets
    ratings     the blinded rating sheets, after the lock
    errors      the worst and quarantined items, to be labelled
    quarantine  every quarantined pair, with its reason
    items       each scored output, with its scores and changed facts
    """
    from controlarm.studies.rewrites.export import export as export_files

    with contextlib.chdir(_study()):
        click.echo(export_files(what, folder))


def _study() -> Path:
    folder = project_root() / "studies/rewrites"
    if not (folder / "params.yaml").exists():
        raise UserError(f"there is no rewrites study in {folder}; run `controlarm add rewrites`")
    return folder
