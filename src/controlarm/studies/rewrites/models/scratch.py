"""M1 to M3 from text to text: their tokeniser, their examples, and their outputs."""

import re
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

from controlarm.arrays.rows import Indices
from controlarm.rewrites.metrics.distance import spread
from controlarm.rewrites.metrics.names import FEATURES
from controlarm.rewrites.metrics.style import feature_matrix
from controlarm.rewrites.placeholders import MEANINGS, PLACEHOLDER
from controlarm.studies.rewrites.models.architecture import Architecture
from controlarm.studies.rewrites.models.decoding import Tokens, decode_greedily
from controlarm.studies.rewrites.models.denoising import denoising
from controlarm.studies.rewrites.models.examples import examples_of, gate_batch, short_enough
from controlarm.studies.rewrites.models.losses import NO_VARIANT
from controlarm.studies.rewrites.models.network import Network
from controlarm.studies.rewrites.models.task import Course, Task
from controlarm.training.batches import Batch, Examples, Opening, pad
from controlarm.training.shape import Shape
from controlarm.training.tokeniser import END, Tokeniser, fit_tokeniser
from controlarm.training.weights import load_weights

# These have a token even if no training text has so many; a later one that training lacks is spelt in pieces.
USUAL_PLACEHOLDERS = [f"[[{kind}{number}]]" for kind in MEANINGS for number in range(1, 33)]
METADATA = ("variant", "discipline", "year", "role")
FARTHEST_STYLE = 4.0


def course_from_scratch(task: Task) -> Course:
    blueprint, budget = task.blueprint, task.blueprint.budget
    texts = pl.concat([task.training["rewrite"], task.training["original"].unique()])
    seen = texts.str.extract_all(PLACEHOLDER.pattern).explode(empty_as_null=False)
    tokeniser = fit_tokeniser(texts, budget.vocabulary, [*USUAL_PLACEHOLDERS, *seen.unique()])
    training, validation = (
        short_enough(pairs, tokeniser.encode, budget.most_tokens) for pairs in (task.training, task.validation)
    )
    variants = training["variant"].unique().sort().to_list()
    architecture = replace(blueprint.architecture(), vocabulary=len(tokeniser), variants=len(variants))
    pieces = tokeniser.decode([[token] for token in range(len(tokeniser))])
    is_fact = torch.tensor([bool(re.search(r"\d", piece)) for piece in pieces])  # placeholders have a digit too

    def labeller(pairs: pl.DataFrame, styled: bool) -> Callable[[Indices, Batch], Batch]:
        variant = pairs["variant"].replace_strict(variants, range(len(variants)), default=NO_VARIANT)
        labels = {
            "style": _styles(pairs["original"], styled),
            "variant": torch.tensor(variant.to_list()),
            "passage": torch.tensor(pairs["passage"].rank("dense").to_list()),
        }
        return lambda rows, texts: (
            texts | {"facts": is_fact[texts["target"]]} | {name: values[rows] for name, values in labels.items()}
        )

    def examples(pairs: pl.DataFrame, labelled: Callable[[Indices, Batch], Batch]) -> Examples:
        sides = {
            "source": _sources(tokeniser, pairs, blueprint.prefix),
            "target": [[*tokens, END] for tokens in tokeniser.encode(pairs["original"].to_list())],
        }

        def collate(rows: Indices) -> Batch:
            return labelled(rows, {name: pad([side[row] for row in rows]) for name, side in sides.items()})

        return examples_of(pairs, sides["source"], sides["target"], collate)

    pairs = pl.concat([training, task.canaries], how="diagonal")
    labelled = labeller(pairs, bool(architecture.style))
    to_learn = examples(pairs, labelled)
    to_copy = denoising(to_learn, _sources(tokeniser, pairs, False), len(tokeniser), labelled)
    return Course(
        lambda: Network(architecture),
        lambda: Network(replace(architecture, smoothing=0)),
        min(3e-3, 0.25 / architecture.shape.width),
        to_learn,
        examples(validation, labeller(validation, False)),
        {"architecture": asdict(architecture), "prefix": blueprint.prefix},
        {"tokeniser.json": tokeniser.stored.encode()},
        gate_batch(to_learn),
        Opening(int(budget.copy_first * budget.recipe.steps), to_copy),
    )


def reconstruct(
    folder: Path, configuration: dict[str, Any], inputs: pl.DataFrame, device: str
) -> list[tuple[str, float]]:
    tokeniser, values = Tokeniser((folder / "tokeniser.json").read_text("utf-8")), configuration["architecture"]
    network = Network(Architecture(**values | {"shape": Shape(**values["shape"])}))
    load_weights(network, (folder / "weights.safetensors").read_bytes())
    decoded = decode_greedily(network.to(device).eval(), _sources(tokeniser, inputs, configuration["prefix"]))
    texts = tokeniser.decode([tokens for tokens, _ in decoded])
    return [(text.strip(), mean) for text, (_, mean) in zip(texts, decoded, strict=True)]


def _sources(tokeniser: Tokeniser, pairs: pl.DataFrame, prefix: bool) -> list[Tokens]:
    """The prefix is tokenised apart, so that the rewrite has the same tokens with and without it."""
    known = pl.concat_str(METADATA, separator=" | ", ignore_nulls=True) + ":"
    prefixes = tokeniser.encode(pairs.select(known).to_series().to_list()) if prefix else [[]] * pairs.height
    return [
        [*head, *tokens, END]
        for head, tokens in zip(prefixes, tokeniser.encode(pairs["rewrite"].to_list()), strict=True)
    ]


def _styles(originals: pl.Series, needed: bool) -> torch.Tensor:
    """Standardised features. Validation gets zeros: it monitors the token loss, under the predicted style."""
    if not needed:
        return torch.zeros(len(originals), len(FEATURES))
    features = feature_matrix(originals)
    standard = (features - features.mean(axis=0)) / spread(features)
    return torch.from_numpy(np.clip(standard, -FARTHEST_STYLE, FARTHEST_STYLE)).float()
