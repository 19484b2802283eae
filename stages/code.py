"""Check the settings and the pinned files, and list the code of each stage, so that it depends on that and no more."""

from pathlib import Path

import click

from controlarm.cli.preflight import MODELS, check_keys, check_pinned_files, models_bytes
from controlarm.fits.choice import methods_in_use
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.code import code_files
from controlarm.provenance.formats import read_json, write_json
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import project_root, site_folder
from controlarm.provenance.summary import SUMMARY, void_summary
from controlarm.registry.completeness import ran_to_the_end
from controlarm.registry.revisions import read_workspace
from controlarm.registry.study import CAVEATS, caveats_bytes
from controlarm.settings import check_named_files


@click.command()
@click.argument("package", default="stages")
def main(package: str) -> None:
    """Write data/code/STAGE.json for each stage of PACKAGE, such as studies.rewrites.stages."""
    root = project_root()
    check_named_files(root)
    check_keys(Path())
    check_pinned_files(Path())
    write_json(Path("data/code/methods.json"), methods_in_use(Path(), root))
    for stage, files in _code_lists(root, package).items():
        write_json(Path("data/code", f"{stage}.json"), files)
    write_bytes(Path(MODELS), models_bytes(Path()))
    write_bytes(Path(CAVEATS), caveats_bytes(Path()))
    if not ran_to_the_end(read_workspace(Path()), SUMMARY):
        void_summary("outdated", "code")


def _code_lists(root: Path, package: str) -> dict[str, dict[str, str]]:
    """Reading the imports takes most of a run with nothing to do, so it is repeated only once a file has changed."""
    folder, kept = root.joinpath(*package.split(".")), site_folder(root) / "checked" / f"{package}.json"

    def state(lists: dict[str, dict[str, str]]) -> str:
        listed = sorted({root / name for files in lists.values() for name in files})
        places = {folder, *(file.parent for file in listed)}
        names = sorted(str(path.relative_to(root)) for place in places for path in place.glob("[!.]*.*"))
        return sha256_json([names, [file.is_file() and sha256_file(file) for file in listed]])

    if kept.exists() and (last := read_json(kept))["state"] == state(last["lists"]):
        return dict(last["lists"])
    lists = {stage.stem: code_files(root, f"{package}.{stage.stem}") for stage in folder.glob("[!_]*.py")}
    write_json(kept, {"state": state(lists), "lists": lists})
    return lists
