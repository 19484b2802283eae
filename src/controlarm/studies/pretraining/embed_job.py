"""Embed the source's texts with one trained encoder, and test its competence before and after training."""

import io

import numpy as np
import torch

from controlarm.jobs.job import Context
from controlarm.provenance.formats import json_bytes
from controlarm.studies.pretraining.competence import competence
from controlarm.studies.pretraining.model import TextEncoder, embed_items
from controlarm.studies.pretraining.orders import Embedding
from controlarm.training.steps import build_model
from controlarm.training.weights import load_weights

FORMAT_VERSION = 1


def embed_texts(context: Context, job: Embedding) -> dict[str, bytes]:
    model = build_model(lambda: TextEncoder(job.specification), job.seed, torch.device(context.device))

    def embed(name: str) -> np.typing.NDArray[np.float32]:
        return embed_items(model, context.arrays[f"{job.corpus}-{name}"], context.device)

    untrained = competence(embed("first"), embed("second"), context.arrays["labels"])
    load_weights(model, job.weights)
    trained = competence(embed("first"), embed("second"), context.arrays["labels"])
    files = {
        "competence.json": json_bytes({"format_version": FORMAT_VERSION, "trained": trained, "untrained": untrained})
    }
    for role in "train_y", "validation_y":
        np.save(content := io.BytesIO(), embed(role))
        files[f"{role}.npy"] = content.getvalue()
    return files
