import click

from controlarm.errors import UserError
from controlarm.provenance.git import git
from controlarm.provenance.site import project_root, site_folder


@click.command()
@click.option("--set-aside", is_flag=True, help="Replace edited files too, after saving your versions at this site.")
def command(set_aside: bool) -> None:
    """Replace the pipeline and the package that this study was given by the installed ones.

    Your own files, settings, results and what is shared stay. Finished confirmatory results keep their label. A plan
    that is locked and has not run needs `controlarm amend`, since its code changes.
    """
    from controlarm.cli.archive import PACKAGE
    from controlarm.cli.sharing import shared_kinds
    from controlarm.cli.study_files import INSTALLED, edited_files, replace_files
    from controlarm.provenance.atomic import write_bytes
    from controlarm.provenance.manifest import now
    from controlarm.provenance.pins import keep_places_out_of_git
    from controlarm.registry.carried import RESULTS, carry_results

    root = project_root()
    if root / PACKAGE == INSTALLED:
        raise UserError("this study is the installed controlarm itself; update it with git")
    edited, aside = edited_files(root), site_folder(root) / "set-aside" / now()[:19].replace(":", "")
    if edited and not set_aside:
        raise UserError(
            f"the upgrade would overwrite your changes to {', '.join(sorted(edited))}, so nothing was changed; "
            "undo them, or pass --set-aside to save your versions and go on"
        )
    for name, content in edited.items():
        write_bytes(aside / name, content)
        click.echo(f"Saved your version as {aside / name}")
    locked = [each for each in (root, *sorted(root.glob("studies/*/"))) if (each / "registration/lock.json").exists()]
    carried = [folder for folder in locked if carry_results(folder)]
    keep_places_out_of_git(root)
    shared = shared_kinds(root, {})
    git(root, "rm", "-r", "--cached", "--force", "--ignore-unmatch", "--", PACKAGE)  # 0.1.0 committed the copy itself
    changed = replace_files(root)
    shared_kinds(root, shared)
    git(root, "update-index", "--add", "--remove", "--", *changed)
    for folder in carried:
        git(folder, "add", "registration")
        click.echo(
            f"The registered results keep their label, and are copied to {folder / RESULTS}. "
            "`dvc repro` in that study stops unless the new code gives them again."
        )
    for folder in (folder for folder in locked if folder not in carried):
        click.echo(
            f"{folder} holds a lock, and no finished results of it, so its changed code needs `controlarm amend`. If "
            "the plan has run before, that makes new runs exploratory; to keep its label, undo this upgrade with git, "
            "finish that run with `dvc repro`, and upgrade then."
        )
    click.echo("Upgraded. Review the change with `git diff --staged`, and commit it.")
