"""Turn the scores into gains over B0, style distances and verdicts."""

import click

from controlarm.registry.results import write_results
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.analysis.calibration import calibration_tables
from controlarm.studies.rewrites.analysis.gains import gain_tables
from controlarm.studies.rewrites.analysis.hypotheses import FACTS, FIRST_FACTS, hypothesis_table
from controlarm.studies.rewrites.analysis.identifiability import identifiability_tables
from controlarm.studies.rewrites.analysis.style import style_tables
from controlarm.studies.rewrites.analysis.summary import summary_of
from controlarm.studies.rewrites.analysis.training import training_tables
from controlarm.studies.rewrites.frames import write_tables
from controlarm.studies.rewrites.plan import current_registration
from controlarm.studies.rewrites.results import load_results


@click.command()
def main() -> None:
    registration = current_registration()  # also when this stage is run alone
    results = load_results()
    tables = gain_tables(results) | style_tables(results) | identifiability_tables(results)
    tables |= training_tables(results) | calibration_tables(results)
    carried = registration and "facts" not in registration.latest["plan"]["hypotheses"]
    tables["hypotheses"] = hypothesis_table(results, tables, FIRST_FACTS if carried else FACTS)
    write_results({}, summary_of(results, tables))  # first, since it refuses carried results that have changed
    write_tables(tables, layout.FINDINGS / "analysis")
