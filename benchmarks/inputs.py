"""Embeddings for the aligner's benchmarks, and the bare product that their times are measured in."""

import time
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.timing import Result, real_data, timed
from controlarm.align.kmeans import kmeans
from controlarm.arrays.products import inner_products
from controlarm.provenance.streams import stream
from controlarm.sources.world import World, draw_embeddings

PUBLISHED_SIZES = World(images=82_783, texts=19_561, validation=40_504, image_width=768, text_width=768)
WORLDS = ("real", "lifelike", "demo")  # the last two are synthetic, at the published sizes
COMPONENTS = 100
PAIRED_ROWS = 6209  # the last of the real rows: the sample's validation items, and Flickr8k


def real_rows(sample_only: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """DINOv2 and MPNet rows: the COCO sample's training and validation items and Flickr8k, over 11,000 a side."""
    from controlarm.embeddings.caches import open_cache
    from controlarm.embeddings.reduction import reduce_items

    sample, flickr = real_data() / "coco-sample" / "embeddings", real_data() / "flickr8k"
    vision, language = "vision/dinov2_vit-b14@224_mean.pt", "language/mpnet.pt"
    images = [sample / "coco_train2014" / vision, sample / "coco_val2014" / vision, flickr / "dinov2.pt"]
    texts = [sample / "StanfordParagraphCaptioning" / language, sample / "coco_val2014" / language, flickr / "mpnet.pt"]
    x, y = (
        torch.cat([reduce_items(open_cache(path), path.name) for path in paths[: 1 if sample_only else None]])
        for paths in (images, texts)
    )
    return x, y


def world_rows(world: str, *roles: str) -> list[np.ndarray]:
    """The caches of these roles in one of `WORLDS`, with one text an item. `real` has only the training roles."""
    if world == "demo":
        caches = [draw_embeddings(PUBLISHED_SIZES, role) for role in roles]
        return [np.ascontiguousarray(rows[:, 0]) if rows.ndim == 3 else rows for rows in caches]
    x, y = (side.numpy() for side in real_rows())
    caches = {"train_x": x, "train_y": y}
    if world == "lifelike":
        counts = {"train_x": PUBLISHED_SIZES.images, "train_y": PUBLISHED_SIZES.texts}
        caches = {role: rows_like(caches[role], counts[role], role) for role in counts if role in roles}
        if set(roles) - set(counts):
            paired = rows_like(np.hstack([x[-PAIRED_ROWS:], y[-PAIRED_ROWS:]]), PUBLISHED_SIZES.validation, "pairs")
            caches["validation_x"], caches["validation_y"] = np.hsplit(paired, [x.shape[1]])
    return [np.ascontiguousarray(caches[role]) for role in roles]


def rows_like(rows: np.ndarray, count: int, purpose: str) -> np.ndarray:
    """Draws from a mixture of Gaussians: one for each k-means cluster of the rows, with its share, mean and covariance.

    So the draws keep the rows' clusters, their spectrum and their dead dimensions.
    """
    random = stream(0, "lifelike world", purpose)
    centers = kmeans(rows, COMPONENTS, random)
    labels = (rows @ centers.T - (centers**2).sum(axis=1) / 2).argmax(axis=1)
    drawn, out = random.choice(labels, count), np.empty((count, rows.shape[1]), np.float32)
    for label in np.unique(drawn):
        deviations, places = rows[labels == label] - centers[label], np.flatnonzero(drawn == label)
        weights = random.standard_normal((len(places), len(deviations)), np.float32) / len(deviations) ** 0.5
        out[places] = centers[label] + weights @ deviations
    return out


def on_the_clock(function: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """`timed`, in CPU time if torch has one thread (OMP_NUM_THREADS=1), which other work hardly changes."""
    return timed(function, repeats, time.process_time if torch.get_num_threads() == 1 else time.perf_counter)


def bare_product_seconds(a: torch.Tensor, b: torch.Tensor) -> float:
    """a b' in float32 and nothing else, by the fastest of NumPy, torch.mm and oneDNN on this machine."""
    out = np.empty((min(2048, len(a)), len(b)), np.float32)
    ways = (
        lambda block: [inner_products(block, tile) is None for tile in b.split(2048)],  # tiles reuse their memory
        lambda block: torch.mm(block, b.T, out=torch.from_numpy(out[: len(block)])),
        lambda block: np.matmul(block.numpy(), b.numpy().T, out=out[: len(block)]),
    )
    fastest = min(ways, key=lambda way: on_the_clock(lambda: way(a[:2048]), 2)[0])
    return on_the_clock(lambda: [fastest(block) is None for block in a.split(2048)], 3 if len(a) <= 10_000 else 2)[0]
