"""The one place where outputs meet originals, and so the gate on the confirmatory sets."""

from pathlib import Path

import polars as pl

from controlarm.provenance.formats import write_json
from controlarm.registry.revisions import SCHEDULE
from controlarm.rewrites.metrics.score import score_pairs
from controlarm.studies.rewrites import layout, seen
from controlarm.studies.rewrites.plan import chosen_encoder, current_registration
from controlarm.studies.rewrites.splits.sets import VAL
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.outputs import outputs_of
from controlarm.studies.rewrites.systems.runs import load_runs
from controlarm.tables.stored import write_stored_table


def score_phase(phase: str) -> int:
    """Score val, or the confirmatory sets if the lock allows it. Returns the number of pairs scored."""
    split = load_split()
    if phase == layout.DEVELOPMENT:
        pairs = split.pairs(VAL)
    else:
        pairs = split.confirmatory if current_registration() else split.items.clear()
    table = pl.DataFrame(schema={"system": pl.String})
    if pairs.height:
        runs = load_runs()
        outputs = outputs_of(runs, pairs)
        scores = score_pairs(outputs["output"].to_list(), pairs["original"].to_list() * len(runs), chosen_encoder())
        table = outputs.hstack(scores)
        seen.note_originals(phase, pairs)
    write_stored_table(table, layout.scores_file(phase))
    if phase == layout.CONFIRMATORY:
        write_json(Path(SCHEDULE), {"format_version": seen.FORMAT_VERSION, "outcomes": seen.outcome_ids(pairs)}, None)
    return pairs.height
