"""From a source to its valid and its quarantined pairs."""

import polars as pl

from controlarm.errors import UserError
from controlarm.studies.rewrites.corpus.demo import demo_pairs
from controlarm.studies.rewrites.corpus.prepare import prepare
from controlarm.studies.rewrites.corpus.read import read_pairs
from controlarm.studies.rewrites.corpus.source import Source
from controlarm.studies.rewrites.corpus.validation import validate
from controlarm.studies.rewrites.pins import locate
from controlarm.studies.rewrites.protocol import Validation


def build_corpus(source: Source, rules: Validation) -> tuple[pl.DataFrame, pl.DataFrame]:
    command = f"controlarm rewrites add source {source.name} PATH"
    files = [locate(file, command) for file in source.files]
    raw = demo_pairs(source.demo) if source.demo else read_pairs(files, source.columns)
    valid, quarantined = validate(prepare(raw, source.variants), rules)
    if valid.is_empty():
        raise UserError(
            f"all {raw.height:,} pairs fail validation (most often: {quarantined['reason'].mode().min()!s}); "
            "mend them, or change `validation` in conf/protocol.yaml"
        )
    return valid, quarantined
