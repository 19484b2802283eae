"""Stop unless the corpora are disjoint from each other, the gallery and the alignment's training rows."""

from pathlib import Path

import click

from controlarm.provenance.formats import write_json
from controlarm.provenance.site import project_root
from controlarm.sources.identity import read_identity
from controlarm.sources.settings import load_source
from controlarm.studies.pretraining.audit import audit_corpora
from controlarm.studies.pretraining.corpora import read_corpora
from controlarm.studies.pretraining.elsewhere import FORMAT_VERSION, trained_elsewhere
from controlarm.studies.pretraining.inputs import source_texts


@click.command()
@click.argument("source")
def main(source: str) -> None:
    if trained_elsewhere(Path("data")):
        write_json(Path("data/audit.json"), {"format_version": FORMAT_VERSION, "audited": False})
        return
    texts = source_texts(load_source(source, project_root()))
    audit = audit_corpora(read_corpora(Path("data/corpora")), read_identity(Path("data/identity.parquet")), texts)
    write_json(Path("data/audit.json"), audit)
