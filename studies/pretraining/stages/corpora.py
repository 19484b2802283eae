"""Draw two corpora of equal size from the texts that share no source with the alignment."""

from pathlib import Path

import click

from controlarm.provenance.site import project_root
from controlarm.sources.identity import read_identity
from controlarm.sources.settings import load_source
from controlarm.studies.pretraining.corpora import draw_corpora, write_corpora
from controlarm.studies.pretraining.design import load_profile
from controlarm.studies.pretraining.elsewhere import mark_elsewhere
from controlarm.studies.pretraining.pool import load_pool, pool_texts


@click.command()
@click.argument("source")
@click.argument("corpus")
@click.argument("profile")
def main(source: str, corpus: str, profile: str) -> None:
    if load_pool(corpus).elsewhere:
        mark_elsewhere(Path("data/corpora"))
        return
    settings, identity = load_source(source, project_root()), read_identity(Path("data/identity.parquet"))
    pool, prefix = pool_texts(corpus, settings.world, identity), "coco:" if settings.layout == "coco" else ""
    split, join = load_profile(profile).split, load_pool(corpus).ids
    write_corpora(*draw_corpora(pool, identity, prefix, split, join), Path("data/corpora"))
