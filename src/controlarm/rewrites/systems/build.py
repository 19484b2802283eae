"""Learn or read every system, into data/systems."""

from collections.abc import Iterator

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.provenance.hashes import sha256_json
from controlarm.rewrites.attached import attached_files
from controlarm.rewrites.frames import sha256_frame, write_frame
from controlarm.rewrites.splits.sets import TRAIN, VARIANT
from controlarm.rewrites.splits.split import Split
from controlarm.rewrites.systems.outside import read_outputs
from controlarm.rewrites.systems.phrases import learn_phrases
from controlarm.rewrites.systems.runs import B0, B1, UNSEEN, Run
from controlarm.rewrites.systems.settings import Experiment, PhraseSettings
from controlarm.rewrites.systems.trained import trained_runs


def build_systems(split: Split, experiment: Experiment, source: str, most_characters: int) -> list[Run]:
    runs = [Run(B0, "identity", "The rewrite, unchanged", sha256_json(B0)), *_phrase_runs(split, experiment.phrases)]
    for name, files in attached_files("system", source).items():
        if name in experiment.systems:
            raise UserError(
                f"the outside system {name} has the name of one of the study's; rename it in conf/attached.yaml"
            )
        outputs = read_outputs(files, split.items, most_characters)
        runs.append(Run(name, "outside", "Outputs from a file", sha256_frame(outputs)))
        write_frame(outputs, runs[-1].folder / "outputs.parquet")
    return runs + trained_runs(split, experiment)


def _phrase_runs(split: Split, settings: PhraseSettings) -> Iterator[Run]:
    training = {B1: split.pairs(TRAIN)}
    if split.available(VARIANT):
        training[B1 + UNSEEN] = training[B1].filter(pl.col("variant") != split.withheld.variant)
    for name, pairs in training.items():
        rules = learn_phrases(pairs, settings)
        description = f"{len(rules):,} phrase substitutions, learned from {pairs.height:,} pairs"
        run = Run(name, "phrases", description, sha256_json(rules), without_variant=name != B1)
        write_json(run.folder / "rules.json", rules)
        yield run
