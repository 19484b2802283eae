"""Stop unless the corpora are disjoint from each other, the gallery and the alignment's training rows."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.pretraining.audit import audit_corpora
from controlarm.pretraining.corpora import read_corpora
from controlarm.provenance.formats import write_json
from controlarm.sources.identity import read_identity


@click.command(cls=PlainErrors)
def main() -> None:
    audit = audit_corpora(read_corpora(Path("data/corpora")), read_identity(Path("data/identity.parquet")))
    write_json(Path("data/audit.json"), audit)


if __name__ == "__main__":
    main()
