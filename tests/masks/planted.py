"""A folder of tables and images in which the metadata miss some copies."""

import shutil

import polars as pl

from tests.embeddings.tiny import picture, saved

TEXTS = 40
# Text row: what its image is a copy of, and the strictest detector that can tell.
PLANTED = {
    0: ("v0", "bytes"),
    1: ("x0", "bytes"),
    2: ("v1", "pixels"),
    3: ("x1", "pixels"),
    4: ("v2", "phash"),
    5: ("x2", "phash"),
}


def write_planted(folder):
    """Row 6 shares the source of row 0, row 7 is known to describe v3, and v9 is a copy of v8. All texts are alike."""
    images = folder / "images"
    images.mkdir(parents=True)
    names = [f"{kind}{number}" for kind, count in [("x", 30), ("v", 10), ("y", TEXTS)] for number in range(count)]
    seeds = {name: seed for seed, name in enumerate(names)}
    for name, seed in seeds.items():
        picture(seed).save(images / f"{name}.png")
    for row, (original, detector) in PLANTED.items():
        image = picture(seeds[original])
        forms = {"bytes": saved(image), "pixels": saved(image, "BMP"), "phash": saved(image.resize((96, 72)), "JPEG")}
        (images / f"y{row}.png").write_bytes(forms[detector])
    shutil.copy(images / "v3.png", images / "y7.png")
    shutil.copy(images / "v8.png", images / "v9.png")
    sources = [{6: "y0", 7: "v3"}.get(row, f"y{row}") for row in range(TEXTS)]
    tables = {
        "train_x": {"item_id": names[:30], "source_id": names[:30]},
        "validation": {"item_id": names[30:40], "source_id": names[30:40], "text": [f"Scene {n}." for n in range(10)]},
        "train_y": {
            "item_id": range(TEXTS),
            "source_id": sources,
            "image": [f"{name}.png" for name in names[40:]],
            "text": [f"Scene {row % 10}." for row in range(TEXTS)],
        },
    }
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")
    return folder
