"""Keep the run in the ledger. Under `dvc repro`, exit non-zero if a fit failed."""

from pathlib import Path

import click

from controlarm.cli.preflight import check_pinned_files
from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.registry.attempts import require_success
from controlarm.registry.changes import HEADLINE, headline
from controlarm.registry.revisions import predecessor
from controlarm.registry.running import finish_run


@click.command()
def main() -> None:
    check_pinned_files(Path())  # `dvc repro --downstream` leaves out the stage `code`
    revision, revisions = finish_run()
    write_json(Path(HEADLINE), headline(predecessor(revision, revisions), revision))
    if revision.error:
        raise UserError("the results come from other settings, since some stages were left out; run `dvc repro`")
    require_success(Path(), "fits and checks")
