"""Look for memorised and contaminated originals, check the baselines, and sum the spend."""

import click

from controlarm.rewrites import layout
from controlarm.rewrites.analysis.contamination import contamination_tables
from controlarm.rewrites.analysis.emission import canary_table
from controlarm.rewrites.analysis.memorisation import memorisation_table
from controlarm.rewrites.analysis.sanity import sanity_table
from controlarm.rewrites.analysis.spend import spend_table
from controlarm.rewrites.attached import attached_files
from controlarm.rewrites.frames import write_tables
from controlarm.rewrites.results import load_results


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
