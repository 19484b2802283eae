"""The synthetic world's metadata, written as the three published archives."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.provenance.atomic import atomic_path
from controlarm.provenance.streams import stream
from controlarm.sources.layout import ARCHIVES, MEMBERS
from controlarm.sources.vocabulary import CATEGORIES
from controlarm.sources.world import World, caption_counts, draw_scenes

COUNTS = ("one", "two", "three", "four")
COLOURS = ("red", "blue", "green", "white", "black")
PLACES = ("on the left of a wall", "under a roof", "behind a fence", "in front of a house")


def write_archives(world: World, folder: Path) -> None:
    for archive, content in _records(world).items():
        with atomic_path(folder / ARCHIVES[archive]) as scratch, zipfile.ZipFile(scratch, "w") as zipped:
            # A bare ZipInfo has a fixed date and no compression, so the bytes are the same everywhere.
            zipped.writestr(zipfile.ZipInfo(MEMBERS[archive]), json.dumps(content))


def _records(world: World) -> dict[str, Any]:
    scenes = draw_scenes(world)
    random = stream(world.seed, "world", "metadata")
    count, pictured = len(scenes.category), world.images + world.validation
    coco_ids = np.cumsum(random.integers(1, 9, count)).tolist()
    traits = random.integers((len(COUNTS), len(COLOURS), len(PLACES)), size=(count, 3)).tolist()

    def caption(scene: int) -> str:
        number, colour, place = traits[scene]
        name = CATEGORIES[scenes.category[scene]] + ("s" if number else "")
        return f"A picture of {COUNTS[number]} {COLOURS[colour]} {name} {PLACES[place]}."

    captions = [1] * world.images + caption_counts(world, "validation_y").tolist()
    images = []
    for scene in random.permutation(pictured).tolist():
        partition = "train2014" if scene < world.images else "val2014"
        images.append(
            {
                "filepath": partition,
                "filename": f"COCO_{partition}_{coco_ids[scene]:012}.jpg",
                "cocoid": coco_ids[scene],
                "sentences": [{"raw": caption(scene)}] * captions[scene],
            }
        )

    mapped = (np.arange(count) < pictured) | (random.random(count) >= world.unknown)
    genome_ids: dict[int, int] = {}
    genome: list[dict[str, int | None]] = []
    paragraphs = []
    for scene in scenes.of_role["train_y"].tolist():
        # A second text of a mapped scene may come under an alias: another id for the same image.
        if scene not in genome_ids or (mapped[scene] and random.random() < 0.5):
            genome_ids[scene] = len(genome) + 1
            genome.append({"image_id": genome_ids[scene], "coco_id": coco_ids[scene] if mapped[scene] else None})
        paragraph = caption(scene) + " It is daytime." * int(random.integers(8))
        paragraphs.append({"image_id": genome_ids[scene], "paragraph": paragraph})
    return {"coco": {"images": images, "dataset": "coco"}, "genome": genome, "paragraphs": paragraphs}
