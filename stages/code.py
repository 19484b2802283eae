"""List the code of each stage, so that a stage depends on what it runs and no more."""

from pathlib import Path

import click

from controlarm.fits.choice import methods_in_use
from controlarm.provenance.code import code_files
from controlarm.provenance.formats import write_json
from controlarm.provenance.site import project_root
from controlarm.settings import check_named_files


@click.command()
@click.argument("package", default="stages")
def main(package: str) -> None:
    """Write data/code/STAGE.json for each stage of PACKAGE, such as studies.rewrites.stages."""
    root = project_root()
    check_named_files(root)
    write_json(Path("data/code/methods.json"), methods_in_use(Path(), root))
    for stage in root.joinpath(*package.split(".")).glob("[!_]*.py"):
        write_json(Path("data/code", f"{stage.stem}.json"), code_files(root, f"{package}.{stage.stem}"))
