"""Pictures with detail at every scale, as photographs have."""

import io

import numpy as np
from PIL import Image


def scene(seed, size=(96, 72)):
    random = np.random.default_rng(seed)
    layers = [
        np.asarray(Image.fromarray(random.integers(256, size=(n, n, 3), dtype=np.uint8)).resize(size), float) / n**0.7
        for n in (3, 6, 12, 24)
    ]
    total = sum(layers)
    return Image.fromarray(((total - total.min()) / np.ptp(total) * 255).astype(np.uint8))


def saved(picture, kind="PNG", **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def write_images(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else saved(content))
    return folder


def pairs_in(result):
    return set(result.matches.select("test", "train", "detector").rows())
