"""Small corpora and results, made in memory."""

import numpy as np
import polars as pl

from controlarm.rewrites.metrics.score import score_pairs
from controlarm.studies.rewrites.corpus.prepare import prepare
from controlarm.studies.rewrites.corpus.read import NAMES
from controlarm.studies.rewrites.corpus.source import HeldOut
from controlarm.studies.rewrites.plan import Standing
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.results import Results, ScoredSet
from controlarm.studies.rewrites.splits.assign import assign_sets
from controlarm.studies.rewrites.splits.describe import describe_sets
from controlarm.studies.rewrites.splits.held_out import withhold
from controlarm.studies.rewrites.splits.split import Split
from tests.study import REPOSITORY

STUDY = REPOSITORY / "studies/rewrites"


def random_text(seed, words=30):
    return " ".join(f"w{word}" for word in np.random.default_rng(seed).integers(10**6, size=words))


def pairs_of(rows, variants=None):
    """Each row gets a document and unrelated texts of its own, unless it names them."""
    rows = [
        dict.fromkeys(NAMES)
        | {"document": f"d{at}", "original": random_text(at), "rewrite": random_text([at, 1])}
        | row
        for at, row in enumerate(rows)
    ]
    return prepare(pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String) | {"year": pl.Int64}), variants or {})


def split_of(pairs, held_out=None, seed=0):
    withheld = withhold(pairs, held_out or HeldOut())
    items = assign_sets(pairs, withheld, load_protocol(STUDY).split.model_copy(update={"seed": seed}))
    described = describe_sets(items, withheld)
    return Split(items, withheld, described["sets"], described["unused"])


def results_of(split, systems, sets=("val", "test")):
    """`systems` maps names to functions from pairs to outputs; the first is the chosen one. B0 and B1 copy."""
    everything = dict.fromkeys(["B0", "B1"], lambda pairs: pairs["rewrite"]) | systems
    scored = {}
    for name in sets:
        pairs, runs = split.pairs(name), {}
        for system, outputs_for in everything.items():
            outputs = list(outputs_for(pairs))
            runs[system] = [score_pairs(outputs, pairs["original"].to_list()).with_columns(output=pl.Series(outputs))]
        scored[name] = ScoredSet(name, pairs, runs)
    standing = Standing(
        "test", "test", True, "synthetic", "confirmatory", [*systems, "B1"], [*everything], [], {"locked": "today"}
    )
    settings = load_protocol(STUDY).analysis.model_copy(update={"replicates": 999, "development_replicates": 199})
    return Results(split, standing, settings, [], scored)
