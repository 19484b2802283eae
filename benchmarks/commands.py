"""The fixed costs: each command and stage of a new study, beside a bare start of Python and of DVC."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import yaml

from benchmarks.timing import hardware, print_table, timed

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONUNBUFFERED": "1",
}
COMMANDS = (
    "python -c pass",
    "dvc --version",
    "controlarm --help",
    "controlarm revisions",
    "controlarm verify",
    "dvc repro",
    *(f"python -c __import__('controlarm.{package}')" for package in ("stats", "retrieval", "align")),
)


def run(command: str, folder: Path) -> None:
    subprocess.run(command.split(), cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)


def stage_seconds(study: Path) -> Counter[str]:
    """A first `dvc repro`. Each stage is charged DVC's own work until the next one starts."""
    seconds: Counter[str] = Counter()
    stage, since = "start", time.perf_counter()
    with subprocess.Popen(["dvc", "repro"], cwd=study, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if line.startswith("Running stage"):
                seconds[stage] += time.perf_counter() - since
                stage, since = line.split("'")[1].partition("@")[0], time.perf_counter()
    if process.returncode:
        sys.exit("dvc repro failed")
    seconds[stage] += time.perf_counter() - since
    return seconds


@click.command(help=__doc__)
@click.option("--times", default=1, help="Multiply the demo world's rows by this.")
@click.option("--widths", nargs=2, default=(64, 48), help="Of the images and of the texts.")
def main(times: int, widths: tuple[int, int]) -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        run("controlarm init study", Path(scratch))
        study = Path(scratch, "study")
        source = yaml.safe_load((study / "conf/source/demo.yaml").read_bytes())
        source["world"] |= {rows: source["world"][rows] * times for rows in ("images", "texts", "validation")}
        source["world"] |= {"image_width": widths[0], "text_width": widths[1]}
        (study / "conf/source/demo.yaml").write_text(yaml.safe_dump(source))
        stages = stage_seconds(study)
        print_table(["stage", "seconds"], [*stages.items(), ("all", stages.total())])
        seconds = {command: timed(lambda command=command: run(command, study), 2)[0] for command in COMMANDS}
        rows = ((command, taken, taken / seconds[COMMANDS[0]]) for command, taken in seconds.items())
        print_table(["command", "seconds", "in starts of Python"], rows)


if __name__ == "__main__":
    main()
