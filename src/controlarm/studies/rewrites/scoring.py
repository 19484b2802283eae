"""The one place where outputs meet originals, and so the gate on the confirmatory sets."""

from pathlib import Path

import polars as pl

from controlarm.provenance.formats import write_json
from controlarm.registry.revisions import SCHEDULE
from controlarm.rewrites.metrics.meaning import meaning_scores
from controlarm.rewrites.metrics.score import score_pairs
from controlarm.studies.rewrites import layout, seen
from controlarm.studies.rewrites.plan import chosen_encoder, chosen_judges, current_registration
from controlarm.studies.rewrites.splits.sets import VAL
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.outputs import outputs_of
from controlarm.studies.rewrites.systems.runs import load_runs
from controlarm.tables.stored import write_stored_table

SCHEDULE_VERSION = 1


def score_phase(phase: str) -> int:
    """Score val, or the confirmatory sets if the lock allows it. Returns the number of pairs scored."""
    split = load_split()
    if phase == layout.DEVELOPMENT:
        pairs = split.pairs(VAL)
    else:
        pairs = split.confirmatory if current_registration() else split.items.clear()
    table = pl.DataFrame(schema={"system": pl.String})
    source = seen.source_originals()
    if pairs.height:
        runs = load_runs()
        table = outputs_of(runs, pairs).with_columns(
            run=pl.Series([run.sha256 for run in runs for _ in range(pairs.height)])
        )
        texts = table["output"].to_list(), pairs["original"].to_list() * len(runs)
        table = table.hstack(score_pairs(*texts, chosen_encoder()))
        if judges := chosen_judges():
            table = table.hstack(meaning_scores(*texts, judges, layout.site_store() / "meaning"))
        seen.note_originals(phase, pairs, source)
    write_stored_table(table, layout.scores_file(phase))
    if phase == layout.CONFIRMATORY:
        write_json(Path(SCHEDULE), {"format_version": SCHEDULE_VERSION, "outcomes": source.outcomes(pairs)}, None)
    return pairs.height
