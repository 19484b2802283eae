"""Under `dvc exp run`, keep the revision. Under `dvc repro`, exit non-zero if a fit failed."""

import os
from dataclasses import replace
from pathlib import Path

import click

from controlarm.provenance.manifest import now
from controlarm.registry.attempts import require_success
from controlarm.registry.revisions import ID_VARIABLE, describe, keep, read_workspace


@click.command()
def main() -> None:
    name, baseline = os.environ.get("DVC_EXP_NAME", ""), os.environ.get("DVC_EXP_BASELINE_REV", "")
    if name:
        revision = describe(name, baseline, now(), read_workspace(Path()))
        keep(Path(), replace(revision, id=os.environ.get(ID_VARIABLE, revision.id)))
    require_success(Path(), "fits and checks")
