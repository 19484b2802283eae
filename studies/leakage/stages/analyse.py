"""Hold the fits against the plan, give the verdict, and draw the report."""

from pathlib import Path

import click

from controlarm.fits.run import require_scheduled
from controlarm.registry.results import table_files, write_results
from controlarm.studies.leakage.analysis import analyse
from controlarm.studies.leakage.outputs import summary_of, tables_of
from controlarm.studies.leakage.report import leakage_report
from controlarm.studies.leakage.schedule import load_schedule
from controlarm.studies.leakage.settings import load_design
from controlarm.studies.leakage.study import label_run


@click.command()
def main() -> None:
    schedule = load_schedule(load_design())
    label = label_run(schedule)
    require_scheduled(schedule.tasks(), Path("data/fits"))
    findings = analyse(schedule, Path("data/fits"))
    files = table_files(tables_of(findings, schedule.masks, label), label.evidence)
    files["plots/report.html"] = leakage_report(schedule, findings, label).encode()
    write_results(files, summary_of(findings, schedule.masks, label))
    click.echo(f"{findings[0].comparison or 'No effect was estimated.'}\nThe report is plots/report.html")
