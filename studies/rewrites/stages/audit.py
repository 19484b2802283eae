"""Look for memorised and contaminated originals, check the baselines, and sum the spend."""

import click

from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.analysis.contamination import contamination_tables
from controlarm.studies.rewrites.analysis.emission import canary_table
from controlarm.studies.rewrites.analysis.memorisation import memorisation_table
from controlarm.studies.rewrites.analysis.sanity import sanity_table
from controlarm.studies.rewrites.analysis.spend import spend_table
from controlarm.studies.rewrites.attached import attached_files
from controlarm.studies.rewrites.frames import write_tables
from controlarm.studies.rewrites.results import load_results


@click.command()
@click.argument("source")
def main(source: str) -> None:
    results = load_results()
    tables = {
        "memorisation": memorisation_table(results),
        "canaries": canary_table(results),
        **contamination_tables(results, attached_files("corpus", source)),
        "sanity": sanity_table(results),
        "spend": spend_table(attached_files("ledger", source)),
    }
    write_tables(tables, layout.FINDINGS / "audits")
