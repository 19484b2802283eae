"""Gate and train an experiment's systems as resumable jobs, and keep each run's files and manifest."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.jobs.job import Job
from controlarm.provenance.atomic import write_text
from controlarm.provenance.code import code_hash
from controlarm.provenance.formats import read_json, write_json
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import project_root
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import sha256_frame
from controlarm.studies.rewrites.models.task import Task
from controlarm.studies.rewrites.splits.sets import TRAIN, VAL, VARIANT
from controlarm.studies.rewrites.splits.split import Split
from controlarm.studies.rewrites.systems.canaries import make_canaries
from controlarm.studies.rewrites.systems.runs import Run
from controlarm.studies.rewrites.systems.settings import Blueprint, Experiment, Pretrained
from controlarm.training.jobs import checkpoint_folder, finish_jobs

GATE = "controlarm.studies.rewrites.models.jobs:run_gate"
TRAINING = "controlarm.studies.rewrites.models.jobs:run_training"
COLUMNS = ("document", "passage", "rewrite", "original", "variant", "discipline", "year", "role")


def trained_runs(split: Split, experiment: Experiment) -> list[Run]:
    """Every architecture passes its gate before any training starts."""
    blueprints = experiment.blueprints()
    runs = [_prompted(name, blueprint) for name, blueprint in blueprints.items() if not blueprint.trains]
    tasks = [
        task
        for name, blueprint in blueprints.items()
        if blueprint.trains
        for task in _tasks(name, blueprint, split, experiment)
    ]
    if not tasks:  # DVC warns of an empty output
        write_text(layout.MANIFESTS / "none.txt", "The experiment trains no system.\n")
    gates = _run_all(GATE, "overfit gates", {task.name: replace(task, seed=0) for task in tasks})
    folders = _run_all(TRAINING, "training runs", {f"{task.name}-seed-{task.seed}": task for task in tasks})
    for task, (name, folder) in zip(tasks, folders.items(), strict=True):
        record = read_json(folder / "record.json") | {"gate": read_json(gates[task.name] / "gate.json")}
        files = [path for path in sorted(folder.glob("[!.]*")) if path.name not in ("record.json", "usage.json")]
        run = Run(
            task.name,
            "trained",
            task.blueprint.description(),
            sha256_json([record["configuration"], *map(sha256_file, files)]),
            task.seed,
            task.blueprint.without_variant,
            experiment.reference,
            record | {"canaries": experiment.canaries.model_dump()},
        )
        run.folder.mkdir(parents=True, exist_ok=True)
        for path in files:
            shutil.copyfile(path, run.folder / path.name)
        write_json(layout.MANIFESTS / f"{name}.json", run.record | read_json(folder / "usage.json"))
        if task.checkpoints:
            shutil.rmtree(task.checkpoints, ignore_errors=True)
        runs.append(run)
    return runs


def training_pairs(split: Split, blueprint: Blueprint) -> tuple[pl.DataFrame, pl.DataFrame]:
    """From train and val alone. A share of the pairs is a run of whole documents, and contains every smaller share."""
    training, validation = split.pairs(TRAIN), split.pairs(VAL)
    if blueprint.without_variant:
        if not split.available(VARIANT):
            raise UserError(f"this experiment needs the held-out variant, but {split.sets[VARIANT]['unavailable']}")
        training, validation = (
            pairs.filter(pl.col("variant") != split.withheld.variant) for pairs in (training, validation)
        )
        if training.is_empty() or validation.is_empty():
            raise UserError(f"train or val has no variant but {split.withheld.variant}; hold out another")
    order = training.select(pl.Series("order", [sha256_json(name) for name in training["document"]]))["order"]
    training = training.filter(order <= order.sort()[math.ceil(blueprint.share * len(order)) - 1])
    return training.select(COLUMNS), validation.select(COLUMNS)


def _tasks(name: str, blueprint: Blueprint, split: Split, experiment: Experiment) -> list[Task]:
    canaries = make_canaries(experiment.canaries.count).filter("inserted").select("passage", "rewrite", "original")
    data = *training_pairs(split, blueprint), pl.concat([canaries] * experiment.canaries.repeats)
    code = code_hash(project_root(), TRAINING.partition(":")[0])
    initial = _describe(blueprint.pretrained)["pretrained_sha256"] if blueprint.pretrained else None
    tasks = [Task(name, blueprint, seed, *data, code, initial, None) for seed in experiment.seeds]
    return [replace(task, checkpoints=checkpoint_folder(layout.site_store(), _key(task))) for task in tasks]


def _key(task: Task) -> str:
    data = map(sha256_frame, (task.training, task.validation, task.canaries))
    return sha256_json(
        [task.name, task.blueprint.model_dump(), task.seed, task.code_sha256, task.pretrained_sha256, *data]
    )


def _run_all(function: str, label: str, tasks: Mapping[str, Task]) -> dict[str, Path]:
    jobs = [Job(name, _key(task), f"seed {task.seed}", task) for name, task in tasks.items()]
    return dict(zip(tasks, finish_jobs(function, jobs, {}, layout.site_store() / "runs", label), strict=True))


def _describe(settings: Pretrained) -> dict[str, Any]:
    from controlarm.studies.rewrites.models.pretrained import describe_pretrained  # transformers is an extra

    return describe_pretrained(settings)


def _prompted(name: str, blueprint: Blueprint) -> Run:
    assert blueprint.pretrained
    found = _describe(blueprint.pretrained)
    configuration = {"pretrained": blueprint.pretrained.model_dump(), "pretrained_sha256": found["pretrained_sha256"]}
    record = {"configuration": configuration, "parameters": found["parameters"]}
    return Run(name, "prompted", blueprint.description(), sha256_json(configuration), record=record)
