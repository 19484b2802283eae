"""The category files, hard negatives and further encoders' embeddings in a source's folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from controlarm.sources.files import locate
from controlarm.sources.roles import ROLES
from controlarm.sources.settings import Source
from controlarm.tables.read import READERS

Annotation = Literal["categories", "negatives", "embeddings"]

INSTANCES = "instances_*.json"
PRECOMPUTED = "encoders"


def find_annotations(folder: Path) -> Mapping[Annotation, list[Path]]:
    places = folder, folder / "annotations"
    tables = [path for place in places for path in place.glob("[Cc]ategories.*") if path.suffix.lower() in READERS]
    found: dict[Annotation, list[Path]] = {
        "categories": sorted(tables + [path for place in places for path in place.glob(INSTANCES)]),
        "negatives": [path for place in places for path in negative_files(place / "sugarcrepe")],
        "embeddings": sorted(
            path
            for role in ROLES
            for stem in (role, f"{role}_ids")
            for path in folder.glob(f"{PRECOMPUTED}/*/{stem}.*")
        ),
    }
    return {kind: paths for kind, paths in found.items() if paths}


def pinned_annotations(source: Source, kind: Annotation) -> list[Path]:
    return [locate(source, file) for file in source.annotations.get(kind, [])]


def negative_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".json")
