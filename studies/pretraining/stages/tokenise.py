"""Fit a tokeniser on each corpus, and apply it to every text that the corpus's encoders read.

For encoders that were trained elsewhere, read their embeddings instead.
"""

from pathlib import Path

import click

from controlarm.provenance.site import project_root
from controlarm.sources.identity import read_identity
from controlarm.sources.settings import load_source
from controlarm.studies.pretraining.corpora import read_corpora
from controlarm.studies.pretraining.design import load_profile
from controlarm.studies.pretraining.elsewhere import import_embeddings, trained_elsewhere
from controlarm.studies.pretraining.inputs import write_inputs


@click.command()
@click.argument("source")
@click.argument("profile")
def main(source: str, profile: str) -> None:
    given, settings, data = load_source(source, project_root()), load_profile(profile), Path("data")
    if trained_elsewhere(data):
        import_embeddings(given, settings, read_identity(data / "identity.parquet"), data)
    else:
        write_inputs(given, read_corpora(data / "corpora"), settings.tokens, data / "tokens")
