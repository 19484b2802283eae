"""`controlarm leakage`: sets into the leakage study, masks out of it, and scores back in."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from controlarm.cli.columns import column_options
from controlarm.cli.names import check_name
from controlarm.errors import UserError
from controlarm.provenance.git import git
from controlarm.provenance.site import project_root

if TYPE_CHECKING:
    from controlarm.studies.leakage.schedule import Schedule

STUDY = "studies/leakage"
EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.group()
def command() -> None:
    """Study any method on one training set and one test set."""


@command.command()
@click.argument("name", callback=check_name)
@click.argument("train", type=EXISTING)
@click.argument("test", type=EXISTING)
@click.option("--label", metavar="COLUMN", help="The labels.  [default: label, or each image's folder]")
@click.option(
    "--pair", metavar="COLUMN", help="In place of labels: the text or embedding that each row is paired with."
)
@column_options
@click.option("--encoder", metavar="NAME", help="Give methods the embeddings by this entry of conf/encoders.yaml.")
@click.option("--pair-encoder", metavar="NAME", help="The same for the texts of --pair.")
@click.option("--image-size", type=int, help="Without an encoder, methods get squares this wide.  [default: 32]")
@click.option("--aligned", type=float, help="As in `controlarm audit`.")
@click.option("--cosine", type=float, help="As in `controlarm audit`.")
@click.option(
    "--replace", is_flag=True, help="Pin these files although NAME pins others. Without options, it keeps its own."
)
def add(name: str, train: Path, test: Path, replace: bool, **options: Any) -> None:
    """Pin TRAIN and TEST by SHA-256 as the source NAME, and choose it.

    Each is a file or folder that `controlarm audit` can read. This also adds the study, if it is not there yet.
    """
    from controlarm.cli.study_files import add_further_study
    from controlarm.registry.dvc_private import set_parameter
    from controlarm.settings import parse_settings
    from controlarm.studies.leakage.add import add_source
    from controlarm.studies.leakage.settings import Reading, load_design

    root = project_root()
    reading = parse_settings(
        {key: value for key, value in options.items() if value is not None}, Reading, "the options"
    )
    if not (root / STUDY / "dvc.yaml").exists():
        git(root, "add", "--", *add_further_study(root, "leakage"))
    click.echo("\n".join(add_source(root / STUDY, name, [train, test], reading, replace)))
    set_parameter(str(root / STUDY / "params.yaml"), f"source='{name}'")
    if load_design(root / STUDY).params.profile == "demo":  # an unregistered run could never be taken back
        set_parameter(str(root / STUDY / "params.yaml"), "profile=confirmatory")
    git(root, "add", "--", f"{STUDY}/conf/source/{name}.yaml")
    click.echo(
        f"The source {name} is chosen. Change to {STUDY}, run `controlarm lock`, and then `dvc repro`.\n"
        "For an answer with no registered plan, set `profile: exploratory` in its params.yaml instead of locking."
    )


@command.command()
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def export(folder: Path) -> None:
    """Write the schedule, and each mask's ids, for a model that trains elsewhere.

    Masks that have left could show the effect, so a confirmatory plan must be locked first.
    """
    from controlarm.provenance.atomic import write_bytes
    from controlarm.provenance.manifest import now
    from controlarm.registry.revisions import Revision, keep, read_workspace, settings_of
    from controlarm.studies.leakage.exchange import export_files
    from controlarm.studies.leakage.study import release

    with contextlib.chdir(_study()):
        files, root = export_files(schedule := _schedule(), folder), project_root()
        # The ledger tells other clones that these masks have left.
        about = git(root, "rev-parse", "HEAD"), now(), settings_of(read_workspace(Path())), {"status": "exported"}
        keep(root, Revision(f"export-{now()[:10]}", *about, release(schedule), study="leakage"))
    for name, content in files.items():
        write_bytes(folder / name, content)
    click.echo(
        f"{folder / 'schedule.csv'} lists {len(schedule.fits)} fits. Train each on its file's ids, with its seed.\n"
        "Then give `controlarm leakage import` a table with the columns fit and score, and id for a score an item."
    )


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--replace", is_flag=True, help="Take these although the fits have scores. Results are then exploratory.")
def import_scores(file: Path, replace: bool) -> None:
    """Pin FILE as the scores of the exported fits.

    It has the columns fit and score. With a column id too, it has a row for each fit and each test item.
    """
    from controlarm.studies.leakage.exchange import pin_scores
    from controlarm.studies.leakage.study import release

    with contextlib.chdir(_study()):
        release(schedule := _schedule())
        count = pin_scores(schedule, file, replace)
    click.echo(f"Pinned {count:,} scores of {len(schedule.fits)} fits. Run `dvc repro` in {STUDY}.")


def _study() -> Path:
    if not (folder := project_root() / STUDY).joinpath("dvc.yaml").exists():
        raise UserError("there is no leakage study here yet; run `controlarm leakage add NAME TRAIN TEST`")
    return folder


def _schedule() -> "Schedule":
    from controlarm.registry.dvc_private import start_dvc
    from controlarm.studies.leakage.schedule import load_schedule
    from controlarm.studies.leakage.settings import load_design
    from controlarm.studies.leakage.study import STUDY as LEAKAGE

    if start_dvc(Path(), "repro", *LEAKAGE.stages_before_lock).wait():
        raise UserError("the masks could not be built; mend the fault above and try again")
    return load_schedule(load_design())
