"""Everything that runs on a GPU: fits, the study's schedule, the encoders, pretraining and the rewrites' models.

The encoders have their real architectures and random weights, and the models read random tokens, so nothing is fetched.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import torch

from benchmarks.inputs import WORLDS, world_rows
from benchmarks.timing import hardware, print_table, timed
from controlarm import align
from controlarm.arrays.rows import choose_device

SEEDS = 4  # of the study's 20


def fits(device: str) -> None:
    def rows() -> Iterator[list[object]]:
        for world in WORLDS:
            x, y = world_rows(world, "train_x", "train_y")
            for method in align.WassersteinProcrustes, align.MultistartProcrustes:
                (first, once), (seconds, again) = (timed(partial(method(device=device).fit, x, y)) for _ in range(2))
                same = once.alignment.map.tobytes() == again.alignment.map.tobytes()
                yield [world, f"{len(x):,} x {len(y):,}", method.__name__, first, seconds, same]

    print_table(["world", "rows", "method", "first fit, s", "second fit, s", "same bytes"], rows())


def schedule(device: str) -> None:
    from benchmarks.schedule import main

    for world in WORLDS[1:]:
        main.callback(world, SEEDS, ())


def encoders(device: str) -> None:
    import transformers

    from controlarm.embeddings import models
    from controlarm.embeddings.encoders import load_encoder

    random = np.random.default_rng(0)
    pixels = torch.from_numpy(random.integers(256, size=(128, 224, 224, 3), dtype=np.uint8))
    mpnet = transformers.MPNetConfig(max_position_embeddings=514)
    cases = (
        ("dinov2", transformers.Dinov2Config(image_size=518, patch_size=14), "images", pixels),
        ("resnet-50", transformers.ResNetConfig(), "images", pixels),
        ("mpnet", mpnet, "texts of 16 tokens", random.integers(5, 30_000, (2048, 16)).tolist()),
        ("mpnet", mpnet, "texts of 64 tokens", random.integers(5, 30_000, (512, 64)).tolist()),
    )

    def row(name: str, config: object, what: str, items: list) -> list[object]:
        def embedder(place: str, precision: str):
            torch.manual_seed(0)
            untrained = transformers.AutoModel.from_config(config), {"missing_keys": []}
            with patch.object(models, "_pretrained", return_value=untrained):
                model = models.load_model(load_encoder(name, Path(__file__).parents[1]), torch.device(place), precision)
            return model.of_pixels if what == "images" else model.of_tokens

        seconds, found = timed(partial(embedder(device, "bfloat16"), items), 5)
        expected = embedder("cpu", "float32")(items[:4])
        cosine = torch.cosine_similarity(torch.from_numpy(found[:4]), torch.from_numpy(expected)).min()
        return [name, what, len(items) / seconds, f"{cosine:.4f}"]

    print_table(["encoder", "items", "a second", "least cosine with float32 on the CPU"], (row(*c) for c in cases))


def pretraining(device: str) -> None:
    from controlarm.studies.pretraining.model import TextEncoder, embed_items, examples_of
    from controlarm.studies.pretraining.orders import Specification
    from controlarm.training.loop import Run, train
    from controlarm.training.recipe import Recipe
    from controlarm.training.shape import Shape

    def row(shape: Shape, vocabulary: int, batch_tokens: int, objective: str) -> list[object]:
        specification = Specification(objective, vocabulary, shape, 0.3)
        table = np.random.default_rng(0).integers(8, vocabulary, (4096, 33), np.int32)
        table[:, 0] = np.arange(len(table))
        splits = examples_of(table, specification), examples_of(table[:64], specification)
        run = Run("benchmark", Recipe(40, 4, 1e-4, batch_tokens, 40, 1), 0, {}, "")
        seconds, trained = timed(lambda: train(run, partial(TextEncoder, specification), *splits, device), 2)
        embedding, _ = timed(lambda: embed_items(trained.model, table, device))
        millions, tokens = trained.record["parameters"] / 1e6, trained.record["tokens"]
        return [millions, batch_tokens, objective, tokens / seconds, table[:, 1:].size / embedding]

    cases = (Shape(96, 4, 2, 256, 0), 2048, 1024, "masked"), (Shape(768, 12, 12, 3072), 16_000, 16_384, "causal")
    header = ["million parameters", "tokens a batch", "objective", "tokens trained a second", "embedded a second"]
    print_table(header, (row(*case) for case in cases))


def rewrites(device: str) -> None:
    from benchmarks.rewrites_models import main

    main()


PARTS = {part.__name__: part for part in (fits, schedule, encoders, pretraining, rewrites)}


@click.command(help=__doc__)
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), default=list(PARTS))
def main(parts: tuple[str, ...]) -> None:
    device = choose_device("cuda")
    print(f"{torch.cuda.get_device_name(device)}; {hardware()}; torch {torch.__version__}\n")
    for part in parts:
        PARTS[part](str(device))
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
