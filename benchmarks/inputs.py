"""Embeddings for the aligner's benchmarks, and the bare product that their times are measured in."""

import numpy as np
import torch

from benchmarks.timing import real_data, timed
from controlarm.arrays.products import inner_products
from controlarm.sources.world import World, draw_embeddings

PUBLISHED_SIZES = World(images=82_783, texts=19_561, validation=40_504, image_width=768, text_width=768)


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


def synthetic_rows(role: str) -> np.ndarray:
    """One cache of the demo world at the published sizes, with one text an item."""
    rows = draw_embeddings(PUBLISHED_SIZES, role)
    return np.ascontiguousarray(rows[:, 0]) if rows.ndim == 3 else rows


def bare_product_seconds(a: torch.Tensor, b: torch.Tensor) -> float:
    """a b' in float32 and nothing else, by the fastest of NumPy, torch.mm and oneDNN on this machine."""
    out = np.empty((min(2048, len(a)), len(b)), np.float32)
    ways = (
        lambda block: [inner_products(block, tile) is None for tile in b.split(2048)],  # tiles reuse their memory
        lambda block: torch.mm(block, b.T, out=torch.from_numpy(out[: len(block)])),
        lambda block: np.matmul(block.numpy(), b.numpy().T, out=out[: len(block)]),
    )
    fastest = min(ways, key=lambda way: timed(lambda: way(a[:2048]), 2)[0])
    return timed(lambda: [fastest(block) is None for block in a.split(2048)], 3 if len(a) <= 10_000 else 2)[0]
