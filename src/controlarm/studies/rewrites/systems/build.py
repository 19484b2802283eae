"""Learn or read every system, into data/systems."""

from collections.abc import Iterator

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.provenance.hashes import sha256_json
from controlarm.studies.rewrites.attached import attached_files
from controlarm.studies.rewrites.frames import sha256_frame
from controlarm.studies.rewrites.splits.sets import TRAIN, VAL, VARIANT
from controlarm.studies.rewrites.splits.split import Split
from controlarm.studies.rewrites.systems.learning import align_pairs, learn_phrases
from controlarm.studies.rewrites.systems.outside import read_outputs
from controlarm.studies.rewrites.systems.runs import B0, B1, UNSEEN, Run
from controlarm.studies.rewrites.systems.settings import Experiment, PhraseSettings
from controlarm.studies.rewrites.systems.trained import trained_runs
from controlarm.tables.stored import write_stored_table


def build_systems(split: Split, experiment: Experiment, source: str, most_characters: int) -> list[Run]:
    runs = [
        Run(B0, "identity", "Copying: the rewrite, unchanged", sha256_json(B0)),
        *_phrase_runs(split, experiment.phrases),
    ]
    for name, files in attached_files("system", source).items():
        if name in experiment.systems:
            raise UserError(
                f"the outside system {name} has the name of one of the study's; rename it in conf/attached.yaml"
            )
        outputs = read_outputs(files, split.items, most_characters)
        runs.append(
            Run(
                name, "outside", "A system that ran elsewhere, scored from a file of its outputs", sha256_frame(outputs)
            )
        )
        write_stored_table(outputs, runs[-1].folder / "outputs.parquet")
    return runs + trained_runs(split, experiment)


def _phrase_runs(split: Split, settings: PhraseSettings) -> Iterator[Run]:
    training = split.pairs(TRAIN)
    chosen = {B1: pl.repeat(True, training.height, eager=True)}
    checks = {
        B1: split.pairs(VAL),
        B1 + UNSEEN: split.pairs(VAL).filter(pl.col("variant").ne_missing(split.withheld.variant)),
    }
    if split.available(VARIANT):
        chosen[B1 + UNSEEN] = training["variant"] != split.withheld.variant
    aligned = align_pairs(training, settings.longest)
    for name, rows in chosen.items():
        rules = learn_phrases(aligned, rows, settings, checks[name])
        description = f"{len(rules):,} phrase substitutions, learned from {rows.sum():,} pairs"
        description += " without the held-out variant" * (name != B1)
        run = Run(name, "phrases", description, sha256_json(rules), without_variant=name != B1)
        write_json(run.folder / "rules.json", rules)
        yield run
