import click

from controlarm.errors import UserError
from controlarm.provenance.site import project_root


@click.command()
@click.argument("kinds", nargs=-1)
@click.option("--stop", is_flag=True, help="Keep these kinds at this site again. What was pushed stays on the remote.")
def command(kinds: tuple[str, ...], stop: bool) -> None:
    """Let `dvc push` upload these KINDS of data; with none, list them.

    Masks and maps are always pushed. Raw data, the identity table and embeddings are not, until you name them here.
    """
    from controlarm.cli.sharing import shared_kinds

    root = project_root()
    known = shared_kinds(root, {})
    if unknown := [kind for kind in kinds if kind not in known]:
        raise UserError(f"{unknown[0]} is not a kind of data that is held back; choose from: {', '.join(known)}")
    for kind, shared in shared_kinds(root, dict.fromkeys(kinds, not stop)).items():
        click.echo(f"{kind}: {'pushed' if shared else 'stays at this site'}")
