"""Train one encoder. Stored encoders are keyed by this code."""

import functools
import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from controlarm.jobs.job import Context
from controlarm.provenance.formats import json_bytes
from controlarm.provenance.streams import stream
from controlarm.studies.pretraining.model import TextEncoder, examples_of
from controlarm.studies.pretraining.orders import Specification, Training
from controlarm.training.gate import overfit_gate
from controlarm.training.loop import Run, train
from controlarm.training.weights import weights_bytes

GATE_SENTENCES = 8


def train_encoder(context: Context, job: Training) -> dict[str, bytes]:
    gates = {name: _gate(context, replace(job.specification, objective=name), job.corpus) for name in job.gated}
    training = examples_of(context.arrays[f"{job.corpus}-training"], job.specification)
    validation = examples_of(context.arrays[f"{job.corpus}-validation"], job.specification)
    run = Run(job.name, job.recipe, job.seed, asdict(job.specification), job.code_sha256)
    build = functools.partial(TextEncoder, job.specification)
    trained = train(run, build, training, validation, context.device, job.checkpoints)
    record = trained.record | {"gate": gates[job.specification.objective]}
    return {
        "weights.safetensors": weights_bytes(trained.model),
        "training.json": json_bytes(record),
        "manifest.json": json_bytes(record | trained.usage),
    }


def _gate(context: Context, specification: Specification, corpus: str) -> dict[str, Any]:
    if (specification, corpus) not in context.memo:
        table = context.arrays[f"{corpus}-training"][:GATE_SENTENCES]
        batch = examples_of(table, specification).collate(np.arange(len(table)), stream(0, "gate"))
        # Read from the left, n different sentences cost log n each until they can be told apart.
        floor = len(table) * math.log(len(table)) / len(batch["targets"]) if specification.objective == "causal" else 0
        build = functools.partial(TextEncoder, specification)
        gate = overfit_gate(f"the {specification.objective} encoder", build, batch, context.device, floor=floor)
        context.memo[specification, corpus] = asdict(gate)
    return dict(context.memo[specification, corpus])
