"""The synthetic world: scenes, and their embeddings on two sides. NumPy only, so it also runs on a bare GPU machine.

A scene is its category's centre plus its own detail. Each side sees a noisy rotation of that, so a right map exists.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.provenance.streams import stream
from controlarm.sources.roles import Role
from controlarm.sources.vocabulary import CATEGORIES

MOST_ROWS = 2_000_000
CAPTION_SLOTS = 3
ALTERATION = 0.4  # the noise between two copies of an image, as a share of that between two images of a scene


@dataclass(frozen=True)
class World:
    """docs/sources.md explains each setting."""

    seed: int = 0
    images: int = 3000
    texts: int = 2400
    validation: int = 1500
    validation_overlap: float = 0.17
    training_overlap: float = 0.32
    unknown: float = 0.8
    repeated: float = 0.02
    image_width: int = 64
    text_width: int = 48
    categories: int = 10
    exposed_categories: int = 0
    scene_width: int = 12
    detail: float = 0.45
    shared_detail: float = 1.0
    noise: float = 0.2
    copied: float = 0.0

    def __post_init__(self) -> None:
        shares = "validation_overlap", "training_overlap", "unknown", "repeated", "shared_detail", "copied"
        limits = dict.fromkeys(("images", "texts", "validation"), (2, MOST_ROWS)) | dict.fromkeys(shares, (0, 1))
        limits |= dict.fromkeys(("image_width", "text_width"), (self.scene_width, 8192))
        limits |= {"categories": (2, len(CATEGORIES)), "exposed_categories": (0, self.categories - 1)}
        limits |= {"scene_width": (2, 8192), "detail": (0, 100), "noise": (0, 100)}
        for name, (least, most) in limits.items():
            if not least <= getattr(self, name) <= most:
                raise UserError(f"{name} must be from {least:,} to {most:,}")
        in_validation, in_training, fresh = self.described
        if in_validation > self.validation or in_training > self.images or fresh < 1 or self.repeated > 0.5:
            raise UserError(
                "the overlaps need more images or texts than the world has; lower them, or enlarge the world"
            )

    @property
    def described(self) -> tuple[int, int, int]:
        """How many validation scenes, training scenes and other scenes have a training text."""
        distinct = self.texts - round(self.texts * self.repeated)
        in_validation, in_training = round(distinct * self.validation_overlap), round(distinct * self.training_overlap)
        return in_validation, in_training, distinct - in_validation - in_training


@dataclass(frozen=True)
class Scenes:
    """Scenes are numbered: training images, then validation items, then those that only a text describes.

    `original` is the scene itself, or the pictured scene that it copies without the metadata saying so.
    """

    category: NDArray[np.int64]
    original: NDArray[np.int64]
    of_role: dict[Role, NDArray[np.int64]]


def draw_scenes(world: World) -> Scenes:
    random = stream(world.seed, "world", "scenes")
    in_validation, in_training, fresh = world.described
    images, validation = np.arange(world.images), world.images + np.arange(world.validation)
    exposed = random.choice(validation, in_validation, replace=False)
    others = world.images + world.validation + np.arange(fresh)
    described = np.concatenate([exposed, random.choice(images, in_training, replace=False), others])
    repeats = random.choice(described, world.texts - len(described), replace=False)
    texts = random.permutation(np.concatenate([described, repeats]))
    category = random.integers(world.categories, size=others[-1] + 1)
    if reserved := world.exposed_categories:
        # Images show every category, but the only texts of the reserved ones describe validation scenes.
        ordinary = np.concatenate([described, validation])
        category[ordinary] = random.integers(reserved, world.categories, size=len(ordinary))
        category[exposed] = random.integers(reserved, size=len(exposed))
    original, copying = np.arange(len(category)), stream(world.seed, "world", "copies")
    copies = copying.choice(others, round(fresh * world.copied), replace=False)
    original[copies] = copying.integers(world.images + world.validation, size=len(copies))
    return Scenes(
        category[original],
        original,
        {"train_x": images, "train_y": texts, "validation_x": validation, "validation_y": validation},
    )


def draw_embeddings(world: World, role: Role) -> NDArray[np.float32]:
    """Images as [rows, width]; texts as [rows, slots, width], with unused slots all NaN."""
    scenes = draw_scenes(world)
    side = role[-1]
    content = _content(world, scenes, side)[scenes.of_role[role]]
    slots = CAPTION_SLOTS if role == "validation_y" else 1
    rows = _seen(world, content, side, slots, role)
    rows[np.arange(slots) >= caption_counts(world, role)[:, None]] = np.nan
    return rows[:, 0] if side == "x" else rows


def draw_text_images(world: World) -> NDArray[np.float32]:
    """The image behind each training text: a slightly altered copy where its scene is pictured elsewhere."""
    scenes = draw_scenes(world)
    others = _content(world, scenes, "x")[world.images + world.validation :]
    pictured = [draw_embeddings(world, "train_x"), draw_embeddings(world, "validation_x")]
    pictures = np.concatenate([*pictured, _seen(world, others, "x", 1, "text images")[:, 0]])
    change = stream(world.seed, "world", "alterations").standard_normal(pictures.shape, np.float32)
    altered = pictures[scenes.original] + change * (ALTERATION * world.noise / world.image_width**0.5)
    return np.asarray(altered[scenes.of_role["train_y"]], np.float32)


def caption_counts(world: World, role: Role) -> NDArray[np.int64]:
    if role == "validation_y":
        return stream(world.seed, "world", "captions").integers(1, CAPTION_SLOTS + 1, world.validation)
    return np.ones({"train_x": world.images, "train_y": world.texts}.get(role, world.validation), np.int64)


def _seen(world: World, content: NDArray[np.float32], side: str, slots: int, purpose: str) -> NDArray[np.float32]:
    width = world.image_width if side == "x" else world.text_width
    encoder = stream(world.seed, "world", "encoder", side)
    rotation = np.linalg.qr(encoder.standard_normal((width, world.scene_width)))[0].T.astype(np.float32)
    offset = encoder.standard_normal(width, np.float32) / (2 * width**0.5)
    rows = stream(world.seed, "world", "noise", purpose).standard_normal((len(content), slots, width), np.float32)
    rows *= world.noise / width**0.5
    rows += (content @ rotation + offset)[:, None]
    return rows


def _content(world: World, scenes: Scenes, side: str) -> NDArray[np.float32]:
    """Directions differ in spread, as in real embeddings; without that, no unpaired method could tell them apart."""
    spread = 1 / np.sqrt(1 + np.arange(world.scene_width))
    spread /= np.linalg.norm(spread)

    def draw(count: int, *purpose: str) -> NDArray[np.float64]:
        return stream(world.seed, "world", *purpose).standard_normal((count, world.scene_width)) * spread

    count = len(scenes.category)
    detail = world.shared_detail**0.5 * draw(count, "detail") + (1 - world.shared_detail) ** 0.5 * draw(count, side)
    content = draw(world.categories, "centres")[scenes.category] + world.detail * detail
    return np.asarray(content[scenes.original], np.float32)
