"""The real cases on which the two aligners are compared. Their embeddings are computed once, and kept in a folder."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.inputs import real_rows
from benchmarks.timing import real_data

SAMPLE, FLICKR = "dinov2+mpnet", "flickr8k"
DEVELOPMENT = [
    *map("+".join, product(("dinov2", "dinov2-small", "vit-b32", "resnet-50"), ("mpnet", "minilm", "bert"))),
    FLICKR,
]
UNTOUCHED = [
    *("dinov2+e5", "dinov2+t5-small", "dinov2+gpt2", "resnet-50+e5", "vit-b32+t5-small", "vit-b16+mpnet"),
    *("captions:minilm+e5", "captions:minilm+t5-small", "coco-images+flickr8k-captions"),
]
FEWER_IMAGES = {"vit-b16": {"train": 1024, "val": 256}}  # the slowest encoder
CAPTIONS = {"captions-a": slice(4000), "captions-b": slice(4000, 8000), "captions-test": slice(8000, 9000)}
E5 = {
    "model": "intfloat/e5-small-v2",
    "revision": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "pooling": "mean",
    "text": {"max_tokens": 512, "prefix": "query: "},
}


class Case(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray


@dataclass(frozen=True)
class Cases:
    folder: Path

    def load(self, name: str, seed: int) -> Case:
        """Flickr8k is split anew for each seed: disjoint sets of 2,000 a side, and 1,000 test pairs."""
        if name == FLICKR:
            x, y = self.flickr(seed)
            return Case(x[:2000], y[2000:4000], x[4000:], y[4000:])
        if name == "coco-images+flickr8k-captions":
            x, y = self.rows("dinov2", "flickr"), self.rows("mpnet", "flickr")
            return Case(self.rows("dinov2", "train"), y[:4000], x[4000:], y[4000:])
        left, right = name.removeprefix("captions:").split("+")
        parts = ("captions-a", "captions-b", "captions-test") if ":" in name else ("train", "train", "val")
        test_x = self.rows(left, parts[2])
        test_y = self.rows(right, parts[2])[: len(test_x)]
        return Case(self.rows(left, parts[0]), self.rows(right, parts[1]), test_x, test_y)

    def flickr(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        order = np.random.default_rng(seed).permutation(5000)
        return self.rows("dinov2", "flickr")[order], self.rows("mpnet", "flickr")[order]

    def rows(self, encoder: str, part: str) -> np.ndarray:
        path = self.folder / f"{encoder}.{part}.npy"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            np.save(path, _given(encoder, part) if encoder in ("dinov2", "mpnet") else _embedded(encoder, part))
        return np.load(path)


def _given(encoder: str, part: str) -> np.ndarray:
    rows = real_rows()[encoder == "mpnet"].numpy()
    return {"train": rows[:-6209], "val": rows[-6209:-5000], "flickr": rows[-5000:]}[part]


def _embedded(name: str, part: str) -> np.ndarray:
    import polars as pl

    from controlarm.embeddings.embed import embed_images, embed_texts
    from controlarm.embeddings.encoders import Encoder, load_encoder
    from controlarm.embeddings.image_files import list_images
    from controlarm.sources.coco import Paragraph, read_archive
    from controlarm.sources.raw import Captions

    encoder, sample = Encoder(name=name, **E5) if name == "e5" else load_encoder(name), real_data() / "coco-sample"
    if encoder.image:
        files = list_images(sample / f"{part}2014.zip")[: FEWER_IMAGES.get(name, {}).get(part)]
        return _unit(embed_images(encoder, files).rows)
    if part == "train":
        items = [[row["paragraph"]] for row in read_archive(sample, "paragraphs", list[Paragraph])]
    elif part == "val":
        images = sorted(read_archive(sample, "coco", Captions)["images"], key=lambda image: image["cocoid"])
        items = [[each["raw"] for each in image["sentences"]] for image in images if image["filepath"] == "val2014"]
    else:
        table = pl.read_parquet(real_data() / "coco-captions.parquet")
        firsts = table.unique("image_id", keep="first", maintain_order=True).sort("image_id")["caption"]
        items = [[text] for text in firsts.gather(np.random.default_rng(0).permutation(len(firsts))[CAPTIONS[part]])]
    rows = _unit(embed_texts(encoder, [text for item in items for text in item]).rows)
    return _unit(np.add.reduceat(rows, np.cumsum([0, *map(len, items)])[:-1]))


def _unit(rows: np.ndarray) -> np.ndarray:
    return torch.nn.functional.normalize(torch.from_numpy(rows)).numpy()
