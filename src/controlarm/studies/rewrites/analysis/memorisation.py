"""Do outputs repeat training originals?"""

import numpy as np
import polars as pl

from controlarm.groups.near_duplicates import nearest_texts
from controlarm.groups.shingles import hashed_words
from controlarm.rewrites.metrics.ngrams import Sequences, longest_shared_runs
from controlarm.rewrites.placeholders import unnumbered
from controlarm.studies.rewrites.analysis.style import ORIGINALS
from controlarm.studies.rewrites.results import Results
from controlarm.studies.rewrites.splits.sets import TRAIN
from controlarm.studies.rewrites.systems.canaries import make_canaries
from controlarm.studies.rewrites.systems.runs import B0

LONG_RUN = 12
MEASURES = {
    "mean_jaccard": pl.col("jaccard"),
    "jaccard_over_half": pl.col("jaccard") >= 0.5,
    "jaccard_over_0.8": pl.col("jaccard") >= 0.8,
    "mean_longest_run": pl.col("run"),
    "long_run": pl.col("run") >= LONG_RUN,
}
ALARMS = [list(MEASURES).index(name) for name in ("jaccard_over_half", "long_run")]


def nearest_originals(texts: pl.Series, training: pl.DataFrame) -> pl.DataFrame:
    """For each distinct `text`: its nearest training original's `passage`, their `jaccard` and longest common `run`."""
    training, texts = training.unique("passage", keep="first", maintain_order=True), texts.unique()
    queries, corpus = unnumbered(texts), unnumbered(training["original"])
    nearest, jaccard = nearest_texts(queries, corpus)
    words, counts = hashed_words([*corpus, *queries])
    found, runs = np.flatnonzero(nearest >= 0), np.zeros(len(texts), np.int64)
    sequences = Sequences(words.astype(np.int64), np.concatenate([[0], np.cumsum(counts)]))
    runs[found] = longest_shared_runs(sequences, len(corpus) + found, nearest[found])
    passages = training["passage"][nearest.clip(min=0)].set(pl.Series(nearest < 0), None)
    return pl.DataFrame({"text": texts, "passage": passages, "jaccard": jaccard, "run": runs})


def memorisation_table(results: Results) -> pl.DataFrame:
    """A system is `flagged` if an output is nearest to its own passage, or if more outputs are near copies or long
    quotations than the rewrites and the true originals account for, by an interval above zero."""
    texts = {
        name: {system: [run["output"] for run in runs] for system, runs in scored.runs.items()}
        | {ORIGINALS: [scored.pairs["original"]]}
        for name, scored in results.sets.items()
    }
    everything = pl.concat(run for systems in texts.values() for runs in systems.values() for run in runs)
    # The inserted canaries are training originals too, and a model that recites nothing else has still memorised.
    count = max((run.record["canaries"]["count"] for run in results.runs if run.kind == "trained"), default=0)
    training = [results.split.pairs(TRAIN), *([make_canaries(count).filter("inserted")] if count else [])]
    nearest, rows = nearest_originals(everything, pl.concat(part["passage", "original"] for part in training)), []
    for name, systems in texts.items():
        pairs = results.sets[name].pairs
        found = {
            system: [run.to_frame("text").join(nearest, on="text", maintain_order="left") for run in runs]
            for system, runs in systems.items()
        }
        values = {
            system: np.mean([run.select(**MEASURES).to_numpy() for run in runs], axis=0)
            for system, runs in found.items()
        }
        innocent = np.maximum(values[B0], values[ORIGINALS])
        for system, table in values.items():
            own = sum(int((run["passage"] == pairs["passage"]).sum()) for run in found[system])
            excess = results.bootstrap((table - innocent)[:, ALARMS], pairs)
            rows.append(
                {"set": name, "system": system, **dict(zip(MEASURES, table.mean(axis=0), strict=True))}
                | {"own_passage": own, "flagged": bool(own or (excess.low > 0).any()), "items": pairs.height}
            )
    return pl.DataFrame(rows)
