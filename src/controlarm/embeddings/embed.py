"""Texts or images in, one vector each out, in the order given. Vectors are pooled but not scaled."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.rows import Floats, choose_device
from controlarm.arrays.torch_private import processor_has
from controlarm.embeddings.chunks import Chunks, places_in
from controlarm.embeddings.encoders import Encoder, ImageInput
from controlarm.embeddings.image_files import ImageFile
from controlarm.embeddings.pictures import UNREADABLE, decode, file_hashes, refuse_unreadable, square
from controlarm.embeddings.revisions import check_revision
from controlarm.errors import UserError
from controlarm.progress import progress

TEXTS_IN_CHUNK, IMAGES_IN_CHUNK = 1024, 128
# A processor is fastest while a batch stays in its cache; a GPU needs much work at once.
TOKENS_IN_BATCH = {"cpu": 1024, "cuda": 32_768}
PIXELS_IN_BATCH = {"cpu": 4 * 224**2, "cuda": 128 * 224**2}


@dataclass(frozen=True)
class Embedded:
    """`record` says how `rows` were made: the encoder's settings, the precision used, and how many texts were cut."""

    rows: Floats
    record: dict[str, Any]


def embed_texts(encoder: Encoder, texts: Sequence[str], store: Path | None = None, device: str = "auto") -> Embedded:
    """One text alone gives one row. Finished chunks are kept in the folder `store`, and found there by content."""
    if isinstance(texts, str):
        texts = [texts]
    if not encoder.text:
        raise UserError(f"{encoder.name} encodes images, and these items are texts; choose a text encoder")
    if blank := [row for row, text in enumerate(texts) if not text.strip()]:
        raise UserError(f"{len(blank):,} texts are empty, the first being row {blank[0]}; fill them in or drop them")
    place, chunks = _begin(encoder, len(texts), store, device)
    # Texts of like length share a batch, so that little of it is padding.
    distinct = sorted(dict.fromkeys(texts), key=len)
    parts = _split(distinct, TEXTS_IN_CHUNK)
    found = [chunks.find(part) for part in parts]
    if pending := [number for number, arrays in enumerate(found) if arrays is None]:
        from controlarm.embeddings.models import load_model, load_tokenizer

        model, tokenizer = load_model(encoder, place, chunks.recipe["precision"]), load_tokenizer(encoder)
        characters = sum(len(text) for number in pending for text in parts[number])
        with progress(f"{encoder.name} (characters)", characters) as advance:
            for number in pending:
                part = parts[number]
                tokens, cut = _tokenise(
                    tokenizer, [encoder.text.prefix + text for text in part], encoder.text.max_tokens
                )
                vectors: dict[int, Floats] = {}
                for batch in batches_by_length(tokens, TOKENS_IN_BATCH[place.type]):
                    vectors.update(zip(batch, model.of_tokens([tokens[row] for row in batch]), strict=True))
                    advance(sum(len(part[row]) for row in batch))
                found[number] = arrays = {"rows": np.stack([vectors[row] for row in range(len(part))]), "cut": cut}
                chunks.keep(part, arrays)
    order = places_in(distinct, texts)
    record = {"name": encoder.name, **chunks.recipe, "texts_cut": int(_joined(found, "cut")[order].sum())}
    return Embedded(_joined(found, "rows")[order], record)


def embed_images(
    encoder: Encoder,
    files: Sequence[ImageFile],
    store: Path | None = None,
    device: str = "auto",
    as_stored: bool = False,
) -> Embedded:
    """Finished chunks are kept in the folder `store`, and found there by their content. `as_stored` is `decode`'s."""
    if not encoder.image:
        raise UserError(f"{encoder.name} encodes texts, and these items are images; choose an image encoder")
    place, chunks = _begin(encoder, len(files), store, device)
    chunks = Chunks(store, {**chunks.recipe, "as_stored": True}) if as_stored else chunks
    distinct = list(dict.fromkeys(files))
    parts, contents = _split(distinct, IMAGES_IN_CHUNK), _split(file_hashes(distinct), IMAGES_IN_CHUNK)
    found = [chunks.find(content) for content in contents]
    if pending := [number for number, arrays in enumerate(found) if arrays is None]:
        from controlarm.embeddings.models import load_model

        model = load_model(encoder, place, chunks.recipe["precision"])
        step = max(1, PIXELS_IN_BATCH[place.type] // encoder.image.size**2)
        pixels_of_parts = _decoded([parts[number] for number in pending], encoder.image, as_stored)
        with progress(f"{encoder.name} (images)", sum(len(parts[number]) for number in pending)) as advance:
            for number, pixels in zip(pending, pixels_of_parts, strict=True):
                vectors = []
                for batch in pixels.split(step):
                    vectors.append(model.of_pixels(batch))
                    advance(len(batch))
                found[number] = arrays = {"rows": np.concatenate(vectors)}
                chunks.keep(contents[number], arrays)
    return Embedded(_joined(found, "rows")[places_in(distinct, files)], {"name": encoder.name, **chunks.recipe})


def _begin(encoder: Encoder, count: int, store: Path | None, device: str) -> tuple[torch.device, Chunks]:
    if not count:
        raise UserError(f"there is nothing for {encoder.name} to embed; give at least one item")
    check_revision(encoder)
    place = choose_device(device)
    recipe = encoder.model_dump(mode="json", exclude={"name"}, exclude_none=True)
    if encoder.local:
        recipe["model"] = Path(encoder.model).name  # where it lies at this site is private, and changes no vector
    if encoder.precision == "auto":
        recipe["precision"] = "bfloat16" if has_bfloat16(place) else "float32"
    return place, Chunks(store, recipe)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return processor_has("avx512_bf16", "amx_bf16")


def _tokenise(tokenizer: Any, texts: list[str], most: int) -> tuple[list[list[int]], NDArray[np.bool_]]:
    """Each text's tokens, and whether it had more."""

    def encode(texts: list[str], limit: int) -> Any:
        options = {"return_attention_mask": False, "return_token_type_ids": False}
        return tokenizer(texts, truncation=True, max_length=limit, **options)["input_ids"]

    tokens = encode(texts, most + 1)
    cut = np.array([len(row) > most for row in tokens])
    for row in np.flatnonzero(cut):
        (tokens[row],) = encode([texts[row]], most)
    return tokens, cut


def batches_by_length(tokens: list[list[int]], budget: int) -> Iterator[list[int]]:
    order = sorted(range(len(tokens)), key=lambda row: -len(tokens[row]))
    while order:
        count = max(1, budget // len(tokens[order[0]]))
        yield order[:count]
        order = order[count:]


def _decoded(parts: list[list[ImageFile]], settings: ImageInput, as_stored: bool) -> Iterator[torch.Tensor]:
    """The pixels of each part. The next part is decoded while the network has this one."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:

        def start(part: list[ImageFile]) -> Iterator[NDArray[np.uint8]]:
            return pool.map(lambda file: square(decode(file.read(), as_stored), settings), part)

        coming = start(parts[0])
        for number, following in enumerate([*parts[1:], []]):
            try:
                pixels = np.stack(list(coming))
            except UNREADABLE:
                refuse_unreadable([file for part in parts[number:] for file in part], as_stored)
                raise
            coming = start(following)
            yield torch.from_numpy(pixels)


def _split(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _joined(chunks: Sequence[dict[str, NDArray[Any]] | None], name: str) -> NDArray[Any]:
    return np.concatenate([chunk[name] for chunk in chunks if chunk])
