"""Where a source's folder keeps its images."""

from collections.abc import Mapping
from pathlib import Path

from controlarm.embeddings.image_files import list_images
from controlarm.sources.own_files import ARRAY_SUFFIXES
from controlarm.sources.own_tables import ID_COLUMNS
from controlarm.sources.roles import ROLES, Role
from controlarm.tables.read import read_table

# COCO's and Visual Genome's own downloads, zipped or unpacked.
PUBLISHED: dict[Role, list[tuple[str, ...]]] = {
    "train_x": [("train2014.zip", "train2014")],
    "validation_x": [("val2014.zip", "val2014")],
    "train_y": [("images.zip", "VG_100K"), ("images2.zip", "VG_100K_2")],
}
# A cache of the images behind the training texts.
TEXT_IMAGES = (
    "embeddings/StanfordParagraphCaptioning/vision/dinov2_vit-b14@224_mean.pt",
    *(f"{place}text_images{suffix}" for place in ("", "embeddings/") for suffix in (*ARRAY_SUFFIXES, ".parquet")),
)


def find_images(folder: Path, layout: str, metadata: Mapping[str, Path]) -> dict[Role, list[Path]]:
    """The zips and folders of each role that has any. A zip goes before the folder that it unpacks to."""

    def first(*names: str) -> list[Path]:
        return [folder / name for name in names if (folder / name).exists() and list_images(folder / name)][:1]

    found = {role: first(f"images/{role}.zip", f"images/{role}") for role in ROLES}
    found["validation_x"] = found["validation_x"] or first("images/validation.zip", "images/validation")
    if layout == "coco":
        for role, parts in PUBLISHED.items():
            found[role] = found[role] or [path for names in parts for path in first(*names)]
    elif not any(found.values()) and (shared := first("images.zip", "images")):
        found["train_x"] = found["validation_x"] = shared
        if {"image", "image_y"} & {*read_table(metadata["train_y"], (), (*ID_COLUMNS, "image", "image_y")).columns}:
            found["train_y"] = shared
    return {role: paths for role, paths in found.items() if paths}
