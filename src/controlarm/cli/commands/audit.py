from pathlib import Path
from typing import Any

import click

from controlarm.cli.columns import column_options
from controlarm.leaks.defaults import ALIGNED, COSINE

LEAK_FOUND = 3  # click gives 1 to an error and 2 to wrong usage


@click.command()
@click.argument("train", type=click.Path(path_type=Path))
@click.argument("test", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Write the matches, the rows to keep and a page here.",
)
@column_options
@click.option("--encoder", metavar="NAME", help="Also compare embeddings by this encoder, such as minilm or dinov2.")
@click.option("--aligned", default=ALIGNED, show_default=True, help="The least agreement of two aligned images.")
@click.option("--cosine", default=COSINE, show_default=True, help="The least cosine of two embeddings.")
@click.option("--fail-on-leak", is_flag=True, help=f"Exit with {LEAK_FOUND} if any test item is in the training set.")
def command(train: Path, test: Path, out: Path | None, fail_on_leak: bool, **options: Any) -> None:
    """Find the items of TEST that TRAIN holds too.

    Each is a folder or archive of images, a table of texts or ids, a file of embeddings, or shards of these, such as
    'train-*.parquet'. It needs no study, and changes neither.
    """
    from controlarm.leaks.audit.result import check_folder
    from controlarm.leaks.audit.run import audit

    if out:
        check_folder(out, [train, test])
        out.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made must not cost a whole search
    result = audit(train, test, **options)
    click.echo(result)
    if out:
        result.write(out)
        click.echo(f"{out / 'report.html'} shows the matches, and {out / 'keep_train.csv'} lists the rows to keep.")
    if fail_on_leak and result.test_leaked.any():
        raise SystemExit(LEAK_FOUND)
