"""Texts that carry the content of a generated world's scenes.

Each word has a direction among the world's text embeddings, and a scene's texts draw the words that point its way.
So words that occur together are close, which is what pretraining can find out.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.provenance.streams import stream
from controlarm.sources.identity import rows_of
from controlarm.sources.roles import Role
from controlarm.sources.vocabulary import CATEGORIES
from controlarm.sources.world import World, draw_embeddings, draw_scenes

WORDS = pl.Series([name for name in CATEGORIES if " " not in name])
WORDS_A_TEXT = 12
TEXTS_A_SCENE = 2
SHARPNESS = 1.5
PLANTED_SOURCES_A_SPLIT = 20


def demo_texts(world: World, role: Role) -> list[list[str]]:
    return _texts_of(world, role).to_list()


def demo_pool(world: World, identity: pl.DataFrame, scenes: int) -> pl.DataFrame:
    """Texts of further scenes of the world, and of a few of the source's own, which must not reach a corpus."""
    wider = replace(world, texts=world.texts + scenes, validation_overlap=0, training_overlap=0, repeated=0)
    further = draw_scenes(wider).of_role["train_y"] >= world.images + world.validation + world.texts
    texts = _describe(world, draw_embeddings(wider, "train_y")[further, 0], "pool")
    parts = [pl.DataFrame({"source": [f"{10**9 + scene}" for scene in range(scenes)], "text": texts})]
    planted: dict[str, Role] = {"train_y": "train_y", "validation": "validation_y"}
    for split, role in planted.items():
        known = rows_of(identity, split).with_columns(text=_texts_of(world, role)).filter("known")
        parts.append(known.head(PLANTED_SOURCES_A_SPLIT).select(pl.col("source").str.strip_prefix("coco:"), "text"))
    return pl.concat(parts).explode("text")


def _texts_of(world: World, role: Role) -> pl.Series:
    return _describe(world, draw_embeddings(world, role)[:, 0], role)


def _describe(world: World, contents: NDArray[np.float32], purpose: str) -> pl.Series:
    """An array of texts for each scene."""
    centre, directions = _word_directions(world)
    weights = np.exp(SHARPNESS * (contents - centre) @ directions).cumsum(axis=1)
    draws = stream(world.seed, "texts", purpose).random((len(contents), TEXTS_A_SCENE * WORDS_A_TEXT))
    # Scene i's cumulative shares run from i to i + 1, so that one search serves every scene.
    scene = np.arange(len(contents))[:, None]
    chosen = np.searchsorted((scene + weights / weights[:, -1:]).ravel(), (scene + draws).ravel()) % len(WORDS)
    return WORDS.gather(chosen).reshape((-1, WORDS_A_TEXT)).arr.join(" ").reshape((-1, TEXTS_A_SCENE))


@cache
def _word_directions(world: World) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    sample = draw_embeddings(world, "train_y")[:, 0]
    centre, directions = sample.mean(axis=0), stream(world.seed, "words").normal(size=(world.text_width, len(WORDS)))
    return centre, directions / ((sample - centre) @ directions).std()
