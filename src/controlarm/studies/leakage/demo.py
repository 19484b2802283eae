"""Synthetic texts of four topics. Some labels are wrong, and a model can know those only by memory."""

import numpy as np
import polars as pl

from controlarm.provenance.streams import stream
from controlarm.studies.leakage.settings import Made

TOPICS, WORDS, WORDS_A_TEXT = 4, 3000, 14
ON_TOPIC, WRONG_LABELS = 0.35, 0.25


def demo_tables(world: Made) -> list[pl.DataFrame]:
    """The training set and the test set."""
    random, count = stream(world.seed, "leakage demo"), world.train + world.test
    topic, words = random.integers(TOPICS, size=count), random.integers(WORDS, size=(count, WORDS_A_TEXT))
    words = np.where(random.random(words.shape) < ON_TOPIC, words % 50 * TOPICS + topic[:, None], words)
    label = np.where(random.random(count) < WRONG_LABELS, random.integers(TOPICS, size=count), topic)
    texts = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
    table = pl.DataFrame({"text": texts, "label": [f"topic {each}" for each in label.tolist()]})
    test, copies = table.tail(world.test), min(round(world.leaked * world.test), world.train // 2)
    return [pl.concat([table.head(world.train - copies), test.head(copies)])[random.permutation(world.train)], test]
