"""Under `dvc exp run`, keep the revision. Under `dvc repro`, exit non-zero if a fit failed."""

import os
from dataclasses import replace
from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.errors import UserError
from controlarm.provenance.manifest import now
from controlarm.registry.revisions import ID_VARIABLE, SCHEDULE, describe, keep, read_workspace


@click.command(cls=PlainErrors)
def main() -> None:
    name, baseline = os.environ.get("DVC_EXP_NAME", ""), os.environ.get("DVC_EXP_BASELINE_REV", "")
    revision = describe(name, baseline, now(), read_workspace(Path()))
    if name:
        keep(Path(), replace(revision, id=os.environ.get(ID_VARIABLE, revision.id)))
    elif revision.failures:
        first = revision.failures[0]
        raise UserError(
            f"{len(revision.failures)} of the fits and checks failed, the first being {first['name']} "
            f"({first['error']}); their logs are in {SCHEDULE}, and `dvc repro` retries them alone"
        )


if __name__ == "__main__":
    main()
