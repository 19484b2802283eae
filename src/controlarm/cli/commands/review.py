from pathlib import Path

import click

from controlarm.errors import UserError
from controlarm.provenance.site import keep_out_of_git, project_root


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Add the decisions that the near-duplicate review page saved as FILE.

    A copy stays at this site, and conf/review.yaml pins it. Where two files decide one pair, the later one counts.
    """
    from controlarm.fits.seen import visible_runs
    from controlarm.leaks.decisions import PINS, add_decisions, read_decisions
    from controlarm.sources.settings import load_source
    from controlarm.studies.overlap.params import load_params

    root, saved = project_root(), read_decisions(file)
    source = load_params(root).source
    if saved.source != source:
        raise UserError(f"{file} holds decisions on the source {saved.source!r}, not {source}; set that in params.yaml")
    add_decisions(root, file, source, visible_runs(root, load_source(source, root).model_dump(mode="json")))
    keep_out_of_git(file, root)
    click.echo(f"{PINS} pins {len(saved.decisions):,} decisions. Run `dvc repro review` for the precision by band.")
