import click

from controlarm.cli.study_files import PACKAGE, install_files
from controlarm.cli.template import PIPELINE
from controlarm.errors import UserError
from controlarm.provenance.git import git
from controlarm.provenance.site import project_root


@click.command()
def command() -> None:
    """Replace this study's pipeline and code by the installed ones.

    Settings, results and what is shared stay as they are. A change to locked code needs `controlarm amend`.
    """
    from controlarm.cli.sharing import shared_kinds

    root = project_root()
    if root / "src/controlarm" == PACKAGE:
        raise UserError("this study is the installed controlarm itself; update it with git")
    if changed := git(root, "status", "--porcelain", "--", "src/controlarm", *PIPELINE):
        raise UserError(f"the upgrade would overwrite changes ({changed.splitlines()[0]}); commit them first")
    shared = shared_kinds(root, {})
    install_files(root)
    shared_kinds(root, shared)
    click.echo("Upgraded. Review the change with `git diff`, and commit it.")
