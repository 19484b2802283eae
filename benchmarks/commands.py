"""Every stage and command, in a new study on a synthetic world."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import polars as pl
import yaml

from benchmarks.timing import hardware, print_table
from controlarm.studies.leakage.demo import demo_tables
from controlarm.studies.leakage.settings import Made

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONUNBUFFERED": "1",
}
PARTS = "stages", "commands", "registration", "tables"  # a registration needs 30 fits at the paper's settings
TABLE_ROWS = 3000
OF_ANY_STUDY = ("python -c pass", "dvc --version", "dvc repro", "dvc status", "dvc exp show", "controlarm verify")
OF_OVERLAP = (
    "controlarm --help",
    "controlarm init ../another",
    "controlarm source add copy ../archives",
    "controlarm share",
    "controlarm run first",
    "controlarm revisions",
    "controlarm revisions --table",
    "controlarm semantics fully_dedup/seed-0 --no-shifts",
    "controlarm review ../decisions.json",
    "controlarm upgrade",
)
OF_REGISTRATION = (
    "controlarm precision",
    "controlarm lock --accept-margin 0.02 --reason timing",
    "controlarm amend --reason timing",
)


def run(command: str, folder: Path) -> float:
    started = time.perf_counter()
    done = subprocess.run(shlex.split(command), cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - started


def further_study(root: Path, name: str) -> Path:
    run(f"controlarm add {name}", root)
    return root / "studies" / name


def change(path: Path, key: str, value: object) -> None:
    """Set a dotted key of a YAML file."""
    settings = section = yaml.safe_load(path.read_bytes())
    *parents, last = key.split(".")
    for parent in parents:
        section = section[parent]
    section[last] = value
    path.write_text(yaml.safe_dump(settings))


def stage_seconds(study: Path) -> Counter[str]:
    """A first `dvc repro`. Each stage is charged DVC's own work until the next one starts."""
    seconds: Counter[str] = Counter()
    stage, since = "DVC's start", time.perf_counter()
    with subprocess.Popen(["dvc", "repro"], cwd=study, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if line.startswith("Running stage"):
                seconds[stage] += time.perf_counter() - since
                stage, since = line.split("'")[1].partition("@")[0], time.perf_counter()
    if process.returncode:
        sys.exit("dvc repro failed")
    seconds[stage] += time.perf_counter() - since
    return seconds


def command_seconds(study: Path, overlap: bool, register: bool) -> Iterator[tuple[str, float]]:
    def timings(commands: Iterable[str]) -> Iterator[tuple[str, float]]:
        return ((command, run(command, study)) for command in commands)

    yield from timings(OF_ANY_STUDY)
    if overlap:
        shutil.copytree(study / "data/raw", study.parent / "archives")
        decisions = {"format_version": 1, "source": "demo", "decisions": {"pair": "same"}}
        (study.parent / "decisions.json").write_text(json.dumps(decisions))
        yield from timings(OF_OVERLAP)
    if overlap and register:
        change(study / "params.yaml", "profile", "confirmatory")
        yield from timings(OF_REGISTRATION)


def table_seconds(root: Path, rows: int) -> Iterator[tuple[str, float]]:
    """The commands that read a user's tables: this many synthetic texts to train on, and a tenth as many to test."""
    train, test = demo_tables(Made(train=rows, test=rows // 10, leaked=0.3))
    train.write_csv(root.parent / "train.csv")
    test.write_csv(root.parent / "test.csv")
    train.with_row_index("source_id").write_csv(root.parent / "corpus.csv")

    def timing(command: str, arguments: str = "", folder: Path = root) -> tuple[str, float]:
        return f"controlarm {command}", run(f"controlarm {command} {arguments}", folder)

    yield timing("audit", "../train.csv ../test.csv --out ../leaks")
    yield timing("add", "pretraining")
    yield timing("corpus add", "mine ../corpus.csv")
    yield timing("leakage add", "mine ../train.csv ../test.csv")
    leakage = root / "studies/leakage"
    change(leakage / "conf/profile/confirmatory.yaml", "methods", ["imported"])
    imported = {"metric": "accuracy", "higher_is_better": True, "model": "none"}
    change(leakage / "conf/profile/confirmatory.yaml", "method_settings", {"imported": imported})
    yield timing("lock", "--accept-margin 0.01 --reason timing", leakage)
    yield timing("leakage export", "../masks")
    fits = pl.read_csv(root.parent / "masks/schedule.csv").select("fit")
    items = fits.join(pl.DataFrame({"id": range(len(test))}), how="cross")
    items.with_columns(score=pl.struct("fit", "id").hash() % 2).write_csv(root.parent / "scores.csv")
    yield timing("leakage import", "../scores.csv")


@click.command(help=__doc__)
@click.option(
    "--study", "name", type=click.Choice(["families", "leakage", "pretraining", "rewrites"]), help="A further study."
)
@click.option("--times", default=1, help="Multiply the rows of the demo world, and of the tables, by this.")
@click.option("--widths", nargs=2, default=(64, 48), help="Of the images and of the texts.")
@click.option("--set", "changes", multiple=True, metavar="FILE:KEY=VALUE", help="FILE is from the study's folder.")
@click.option("--skip", multiple=True, type=click.Choice(PARTS), help="Leave out this part. Commands need the stages.")
def main(name: str | None, times: int, widths: tuple[int, int], changes: tuple[str, ...], skip: tuple[str]) -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        run("controlarm init study", Path(scratch))
        root = study = Path(scratch, "study")
        if name:
            study = further_study(root, name)
        demo = root / "conf/source/demo.yaml"
        world = yaml.safe_load(demo.read_bytes())["world"]
        world |= {rows: world[rows] * times for rows in ("images", "texts", "validation")}
        change(demo, "world", world | {"image_width": widths[0], "text_width": widths[1]})
        if name == "leakage":
            change(study / "conf/source/demo.yaml", "world.train", TABLE_ROWS * times)
            change(study / "conf/source/demo.yaml", "world.test", TABLE_ROWS * times // 10)
        for file, key, value in (re.split("[:=]", each, maxsplit=2) for each in changes):
            change(study / file, key, yaml.safe_load(value))

        if "stages" not in skip:
            stages = stage_seconds(study)
            print_table(["stage", "seconds"], [*stages.items(), ("all", stages.total())])
        if not {"stages", "commands"} & set(skip):
            print_table(["command", "seconds"], command_seconds(study, not name, "registration" not in skip))
        if "tables" not in skip and not name:
            print_table([f"on {TABLE_ROWS * times:,} texts", "seconds"], table_seconds(root, TABLE_ROWS * times))


if __name__ == "__main__":
    main()
