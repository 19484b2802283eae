"""Items a second on the COCO sample, against sentence-transformers and a plain transformers loop, in batches of 32.

Each baseline runs in float32, its default, and in bfloat16. Models are loaded and warmed before the clock starts, and
no stored chunk is used. Decoding and tokenising are timed.
"""

import io
import json
import zipfile
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import click
import numpy as np
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer

from benchmarks.timing import hardware, print_table, real_data, timed
from controlarm.embeddings import models
from controlarm.embeddings.embed import embed_images, embed_texts
from controlarm.embeddings.encoders import Encoder, load_encoder
from controlarm.embeddings.image_files import list_images

BATCH = 32
Way = Callable[[list], np.ndarray]


def ours(encoder: Encoder) -> Way:
    loaded = {"load_model": None, "load_tokenizer": None}
    real = {name: getattr(models, name) for name in loaded}

    def once(name: str, *arguments: object) -> object:
        loaded[name] = loaded[name] or real[name](*arguments)
        return loaded[name]

    def run(items: list) -> np.ndarray:
        with patch.multiple(models, **{name: partial(once, name) for name in loaded}):
            return (embed_images if encoder.image else embed_texts)(encoder, items, device="cpu").rows

    return run


def plain_loop(encoder: Encoder, dtype: torch.dtype) -> Way:
    model = transformers.AutoModel.from_pretrained(encoder.model, revision=encoder.revision, dtype=dtype)
    if image := encoder.image:
        options = {"size": image.size, "image_mean": image.mean, "image_std": image.std}
        processor = transformers.ViTImageProcessorPil(**options)
        if image.shorter_side:
            processor = transformers.ConvNextImageProcessorPil(**options, crop_pct=image.size / image.shorter_side)
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(encoder.model, revision=encoder.revision)

    @torch.inference_mode()
    def of_batch(batch: list) -> torch.Tensor:
        if image:
            pictures = [Image.open(io.BytesIO(file.read())).convert("RGB") for file in batch]
            states = model(processor(pictures, return_tensors="pt").pixel_values.to(dtype)).last_hidden_state.float()
            return states.mean((2, 3) if states.ndim == 4 else 1)
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=encoder.text.max_tokens, return_tensors="pt"
        )
        present = inputs.attention_mask[..., None]
        return (model(**inputs).last_hidden_state.float() * present).sum(1) / present.sum(1)

    return lambda items: torch.cat([of_batch(items[at : at + BATCH]) for at in range(0, len(items), BATCH)]).numpy()


def sentence_transformers(encoder: Encoder, dtype: torch.dtype) -> Way:
    model = SentenceTransformer(encoder.model, revision=encoder.revision, device="cpu", model_kwargs={"dtype": dtype})
    return partial(model.encode, batch_size=BATCH)


def compare(name: str, what: str, items: list) -> list[list[object]]:
    def measure(way: Way) -> tuple[float, torch.Tensor]:
        way(items[:2])
        seconds, rows = timed(lambda: way(items))
        return len(items) / seconds, torch.from_numpy(rows).float()

    encoder, rows = load_encoder(name), []
    for precision in "float32", "bfloat16":
        rate, vectors = measure(ours(encoder.model_copy(update={"precision": precision})))
        baselines = [plain_loop, sentence_transformers] if encoder.text else [plain_loop]
        rates, others = zip(*(measure(way(encoder, getattr(torch, precision))) for way in baselines), strict=True)
        assert all(torch.cosine_similarity(vectors, other).min() > 0.98 for other in others)
        rows.append([name, what, precision, rate, *(*rates, None)[:2], rate / max(rates)])
    return rows


@click.command(help=__doc__)
@click.option("--scale", default=1, show_default=True, help="Take this many times the items.")
def main(scale: int) -> None:
    sample = real_data() / "coco-sample"

    def read(archive: str, member: str) -> list | dict:
        with zipfile.ZipFile(sample / archive) as zipped:
            return json.loads(zipped.read(next(name for name in zipped.namelist() if name.endswith(member))))

    paragraphs = [row["paragraph"] for row in read("paragraphs_v1.json.zip", "paragraphs_v1.json")]
    pictured = read("caption_datasets.zip", "dataset_coco.json")["images"]
    captions = list(dict.fromkeys(sentence["raw"] for image in pictured for sentence in image["sentences"]))
    images = list_images(sample / "val2014.zip")
    cases = [
        ("mpnet", "paragraphs", paragraphs[: 96 * scale]),
        ("mpnet", "captions", captions[: 384 * scale]),
        ("dinov2", "images", images[: 32 * scale]),
        ("resnet-50", "images", images[: 64 * scale]),
    ]
    print(f"{hardware()}, {torch.get_num_threads()} threads")
    header = [
        "encoder",
        "items",
        "precision",
        "controlarm",
        "plain loop",
        "sentence-transformers",
        "ratio to the faster",
    ]
    print_table(header, (row for case in cases for row in compare(*case)))


if __name__ == "__main__":
    main()
