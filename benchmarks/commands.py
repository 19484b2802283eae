"""Every stage, command and public Python name, in a new study on a synthetic world."""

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
from collections.abc import Iterator
from pathlib import Path

import click
import yaml

from benchmarks.timing import hardware, print_table, timed

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONUNBUFFERED": "1",
}
PARTS = "commands", "names"
BARE = "python -c pass"
OF_ANY_STUDY = (BARE, "dvc --version", "dvc repro", "dvc status", "dvc exp show", "controlarm verify")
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
    "controlarm precision",
    "controlarm upgrade",
)
OF_REGISTRATION = ("controlarm lock --accept-margin 0.02 --reason timing", "controlarm amend --reason timing")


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


def command_seconds(study: Path, overlap: bool) -> dict[str, float]:
    seconds = {command: run(command, study) for command in OF_ANY_STUDY}
    if overlap:
        shutil.copytree(study / "data/raw", study.parent / "archives")
        decisions = {"format_version": 1, "source": "demo", "decisions": {"pair": "same"}}
        (study.parent / "decisions.json").write_text(json.dumps(decisions))
        seconds |= {command: run(command, study) for command in OF_OVERLAP}
        change(study / "params.yaml", "profile", "confirmatory")
        seconds |= {command: run(command, study) for command in OF_REGISTRATION}
    return seconds


def name_seconds(study: Path) -> Iterator[tuple[str, float, float | None]]:
    """Each import in a new process; then each name's first and second call, on the study's embeddings."""
    for package, name in ("stats", "holm"), ("retrieval", "rank_partners"), ("align", "assign"):
        line = f"from controlarm.{package} import {name}"
        yield f"start Python, {line}", run(f"python -c '{line}'", study), None

    import numpy as np

    from controlarm.align import WassersteinProcrustes, assign, match_centers
    from controlarm.retrieval import rank_partners
    from controlarm.stats import holm, paired_effect

    x, y, images, texts = (np.load(path) for path in sorted(study.glob("data/embeddings/*/rows.npy")))
    aligner, scores = WassersteinProcrustes(), np.random.default_rng(0).random((20, 4))
    batch, partners = aligner.batch_size, np.arange(len(texts))
    calls = {
        "WassersteinProcrustes().fit": lambda: aligner.fit(x, y),
        "transform": lambda: aligner.transform(images),
        "similarity, of a batch": lambda: aligner.similarity(images[:batch], texts[:batch]),
        "assign, of a batch": lambda: assign(aligner.transform(x[:batch]), aligner.alignment.normalise_y(y[:batch])),
        "match_centers, of 30": lambda: match_centers(x[:30], y[:30]),
        "rank_partners": lambda: rank_partners(
            aligner.transform(images), aligner.alignment.normalise_y(texts), partners
        ),
        "paired_effect, of 20 seeds and 3 masks": lambda: paired_effect(scores[:, 0], scores[:, 1:]),
        "holm": lambda: holm(scores[0]),
    }
    for name, call in calls.items():
        first = timed(call)[0]
        yield name, first, timed(call)[0] if first < 10 else None


@click.command(help=__doc__)
@click.option("--study", "name", type=click.Choice(["families", "pretraining", "rewrites"]), help="A further study.")
@click.option("--times", default=1, help="Multiply the demo world's rows by this.")
@click.option("--widths", nargs=2, default=(64, 48), help="Of the images and of the texts.")
@click.option("--set", "changes", multiple=True, metavar="FILE:KEY=VALUE", help="FILE is from the study's folder.")
@click.option("--skip", multiple=True, type=click.Choice(PARTS), help="Leave out this table.")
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
        for file, key, value in (re.split("[:=]", each, maxsplit=2) for each in changes):
            change(study / file, key, yaml.safe_load(value))

        stages = stage_seconds(study)
        print_table(["stage", "seconds"], [*stages.items(), ("all", stages.total())])
        if "commands" not in skip:
            seconds = command_seconds(study, overlap=not name)
            rows = ((command, taken, taken / seconds[BARE]) for command, taken in seconds.items())
            print_table(["command", "seconds", "in starts of Python"], rows)
        if "names" not in skip and not name:
            print_table(["name", "first call, s", "second call, s"], name_seconds(study))


if __name__ == "__main__":
    main()
