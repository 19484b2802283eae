"""Read or generate the pairs, put placeholders in, and quarantine those that fail validation."""

import click

from controlarm.cli.command import PlainErrors
from controlarm.rewrites import layout
from controlarm.rewrites.corpus.build import build_corpus
from controlarm.rewrites.corpus.source import load_source
from controlarm.rewrites.frames import write_frame
from controlarm.rewrites.protocol import load_protocol


@click.command(cls=PlainErrors)
@click.argument("source")
def main(source: str) -> None:
    valid, quarantined = build_corpus(load_source(source), load_protocol().validation)
    write_frame(valid, layout.PAIRS)
    write_frame(quarantined, layout.QUARANTINE)
    click.echo(f"{valid.height:,} pairs are valid, and {quarantined.height:,} are quarantined.")


if __name__ == "__main__":
    main()
