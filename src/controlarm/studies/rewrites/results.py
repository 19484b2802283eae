"""The scores, with all that the analyses need to read them."""

from dataclasses import dataclass

import polars as pl

from controlarm.errors import UserError
from controlarm.rewrites.metrics.names import METRICS
from controlarm.stats.arrays import Doubles
from controlarm.stats.bootstrap import Bootstrap, clustered_bootstrap
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import read_frame, stacked
from controlarm.studies.rewrites.plan import Standing, load_standing
from controlarm.studies.rewrites.protocol import Analysis, load_protocol
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS, TEST, TRAIN, VAL, VARIANT
from controlarm.studies.rewrites.splits.split import Split, load_split
from controlarm.studies.rewrites.systems.runs import B0, Run, load_runs


@dataclass(frozen=True)
class ScoredSet:
    """`runs[system]` has a table for each training seed, whose rows are those of `pairs`."""

    name: str
    pairs: pl.DataFrame
    runs: dict[str, list[pl.DataFrame]]

    @property
    def metrics(self) -> list[str]:
        return [metric for metric in METRICS if metric in self.runs[B0][0].columns]

    def where(self, rows: pl.Series) -> "ScoredSet":
        runs = {system: [run.filter(rows) for run in runs] for system, runs in self.runs.items()}
        return ScoredSet(self.name, self.pairs.filter(rows), runs)

    def mean(self, system: str, *columns: str) -> Doubles:
        """By [pair, column], over the seeds. NaN where a metric does not apply."""
        first, *others = (run.select(columns).cast(pl.Float64).to_numpy() for run in self.runs[system])
        means: Doubles = sum(others, first) / len(self.runs[system])
        return means


@dataclass(frozen=True)
class Results:
    split: Split
    standing: Standing
    settings: Analysis
    runs: list[Run]
    sets: dict[str, ScoredSet]

    @property
    def main(self) -> ScoredSet:
        """Test once it is open, and val until then."""
        return self.sets.get(TEST) or self.sets[VAL]

    @property
    def visible(self) -> pl.DataFrame:
        """The pairs whose originals an analysis may read."""
        return self.split.items if self.standing.registration else self.split.pairs(TRAIN, VAL)

    def bootstrap(self, values: Doubles, pairs: pl.DataFrame, confirmatory: bool = False) -> Bootstrap:
        replicates = self.settings.replicates if confirmatory else self.settings.development_replicates
        return clustered_bootstrap(values, documents_of(pairs), replicates, self.settings.seed)


def documents_of(pairs: pl.DataFrame) -> Doubles:
    return pairs["document"].rank("dense").to_numpy()


def load_results() -> Results:
    split, standing, runs = load_split(), load_standing(), load_runs()
    scores = stacked([read_frame(layout.scores_file(phase)) for phase in layout.PHASES])
    by_run = scores.partition_by("system", "seed", "run", as_dict=True) if "run" in scores.columns else {}
    sets = {}
    for name in split.available(VAL, *(*CONFIRMATORY_SETS, VARIANT) * bool(standing.registration)):
        pairs, tables = split.pairs(name), dict[str, list[pl.DataFrame]]()
        for run in runs:
            # Systems trained without the variant are shown where it is the point, and beside the others on val.
            if not run.without_variant or name in (VAL, VARIANT):
                stored = by_run.get((run.system, run.seed, run.sha256), scores.clear())
                rows = pairs.select("pair_id").join(stored, on="pair_id", maintain_order="left")
                if rows.height != pairs.height:  # DVC lets a user run one stage alone
                    raise UserError(
                        f"the stored scores on {name} are not those of {run.system} as it is now; run `dvc repro`"
                    )
                tables.setdefault(run.system, []).append(rows)
        sets[name] = ScoredSet(name, pairs, tables)
    return Results(split, standing, load_protocol().analysis, runs, sets)
