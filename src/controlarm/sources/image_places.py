"""Where a source's folder keeps its images."""

from collections.abc import Mapping
from pathlib import Path

from controlarm.embeddings.cache_columns import CACHE_SUFFIXES
from controlarm.embeddings.image_files import list_images
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE, Role
from controlarm.tables.shards import is_hidden, shards_of

# COCO's and Visual Genome's own downloads, zipped or unpacked.
PUBLISHED: dict[Role, list[tuple[str, ...]]] = {
    "train_x": [("train2014.zip", "train2014")],
    "validation_x": [("val2014.zip", "val2014")],
    "train_y": [("images.zip", "VG_100K"), ("images2.zip", "VG_100K_2")],
}
# A cache of the images behind the training texts.
TEXT_IMAGES = (
    "embeddings/StanfordParagraphCaptioning/vision/dinov2_vit-b14@224_mean.pt",
    *(f"{place}text_images{suffix}" for place in ("", "embeddings/") for suffix in CACHE_SUFFIXES),
)
SHARING: tuple[Role, ...] = ("train_x", "validation_x", "train_y")  # the roles that one place of images serves
PACKED = (".zip", ".tar", "")


def find_images(folder: Path, layout: str, tables: Mapping[str, Path], search: bool) -> dict[Role, list[Path]]:
    """The places of each role that has any. An archive goes before the folder that it unpacks to.

    With `search`, images that lie under no usual name are taken from the one place that has any.
    """

    def first(*names: str) -> list[Path]:
        paths = (folder / name for name in names)
        return next(([path] for path in paths if path.exists() and list_images(path)), [])

    def under(name: str) -> list[Path]:
        return first(*(f"images/{name}{suffix}" for suffix in PACKED))

    found = {role: under(role) for role in ROLES}
    found["validation_x"] = found["validation_x"] or under("validation")
    if layout == "coco":
        for role, parts in PUBLISHED.items():
            found[role] = found[role] or [path for names in parts for path in first(*names)]
        return {role: paths for role, paths in found.items() if paths}
    for role in SHARING:
        table = tables[SPLIT_OF_ROLE[role]]
        if not found[role] and shards_of(table)[0].suffix.lower() in (".parquet", ".tar") and list_images(table):
            found[role] = [table]
    if not any(found.values()):
        shared = first(*(f"images{suffix}" for suffix in PACKED)) or (_search(folder) if search else [])
        found |= dict.fromkeys(SHARING, shared)
    return {role: paths for role, paths in found.items() if paths}


def _search(folder: Path) -> list[Path]:
    entries = [path for path in sorted(folder.iterdir()) if not is_hidden(path.name)]
    folders = [path for path in entries if path.is_dir() and list_images(path)]
    if len(folders) == 1:
        return folders
    if list_images(folder):
        return [folder]
    return [path for path in entries if path.suffix.lower() == ".zip" and list_images(path)]
