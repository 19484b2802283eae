import os
from contextlib import chdir
from pathlib import Path

import click

from controlarm.errors import UserError
from controlarm.provenance.site import project_root

TABLE, PAGE = Path("metrics/semantics.csv"), Path("plots/semantics.html")


@click.command()
@click.argument("fits", nargs=-1)
@click.option(
    "--categories",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A table or a COCO instances file, in place of the source's. May be repeated.",
)
@click.option(
    "--negatives",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder of SugarCrepe-format files, in place of the source's.",
)
@click.option("--text-encoder", metavar="NAME", help="The encoder that made the text embeddings, if it is not known.")
@click.option("--shifts/--no-shifts", default=True, help="Category shifts take six further fits for each fit.")
def command(
    fits: tuple[str, ...], categories: tuple[Path, ...], negatives: Path | None, text_encoder: str | None, shifts: bool
) -> None:
    """Ask whether this folder's fits tell items apart, or only their categories.

    FITS are names under data/fits, such as fully_dedup, fully_dedup/seed-0 or 'random_*'. The default is arm D in the
    overlap study, and every fit in a further study.
    """
    from controlarm.provenance.atomic import write_text
    from controlarm.registry.results import labelled
    from controlarm.semantics.any_fit import Request, control_fits
    from controlarm.semantics.report import controls_report, controls_text
    from controlarm.sources.annotations import negative_files
    from controlarm.tables.write import write_csv

    files = negative_files(negatives) if negatives else []
    if negatives and not files:
        raise UserError(f"{negatives} has no .json files; name the folder that holds swap_obj.json and the like")
    here, root = Path.cwd().resolve(), project_root()
    with chdir(next((folder for folder in (here, *here.parents) if folder.parent == root / "studies"), root)):
        found = control_fits(Request(fits, categories, files, text_encoder, shifts))
        write_csv(labelled(found["controls"], found["evidence"]), TABLE)
        write_text(PAGE, controls_report(found))
        table, page = (os.path.relpath(path, here) for path in (TABLE, PAGE))
    click.echo("\n".join([controls_text(found), *found["notes"], f"Wrote {table} and {page}."]))
    if failures := found["failures"]:
        raise UserError(
            f"{len(failures)} of the fits failed, the first being {failures[0]['fit']} ({failures[0]['error']}); "
            "what needs them is left incomplete, so mend that and run this again"
        )
