"""The embeddings of the panel: data/embeddings/ENCODER holds a folder for each of its two roles."""

from pathlib import Path

import numpy as np
import polars as pl
import torch

from controlarm.arrays.rows import Floats
from controlarm.embeddings.reduction import reduce_items
from controlarm.families.categories import Categories
from controlarm.families.layout import member_roles, negatives_path, rows_path
from controlarm.families.negatives import embed_negatives, require_same_encoder, simulate_negatives, write_negatives
from controlarm.families.panel import Member, Panel
from controlarm.overlap.selection import Selection
from controlarm.provenance.formats import write_npy
from controlarm.provenance.streams import stream
from controlarm.sources.annotations import pinned_annotations
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.layout import CACHES
from controlarm.sources.negatives import hard_negatives
from controlarm.sources.raw import raw_texts
from controlarm.sources.roles import SPLIT_OF_ROLE, Role
from controlarm.sources.settings import Source
from controlarm.sources.world import World, draw_embeddings

PUBLISHED_ENCODERS = {"x": "dinov2", "y": "mpnet"}
MOST_DISTORTION = 0.3


def write_panel(
    panel: Panel, source: Source, identity: pl.DataFrame, selection: Selection, categories: Categories, data: Path
) -> None:
    clean = selection.queries["clean_gallery"]
    # Read first: a fault in these files should not wait for the encoders.
    pairs = [] if source.world else hard_negatives(source, identity, pinned_annotations(source, "negatives"), clean)
    for member in panel.members:
        for role in member_roles(member):
            path = rows_path(data, member, role)
            if source.world:
                write_npy(path, stand_in(source.world, member.name, role))
            else:
                own = cached_encoder(source, role) == member.name
                named = source if own else source.model_copy(update={"encoders": {member.side: member.name}})
                write_embeddings(named, role, categories.sizes[SPLIT_OF_ROLE[role]], path.parent)
                (path.parent / "cache.npy").unlink(missing_ok=True)  # the site's store of chunks holds the same
        if member.side == "y":
            gallery = np.load(rows_path(data, member, "validation_y"))
            if source.world:
                negatives = simulate_negatives(gallery, categories.rarest("validation"), clean)
            else:
                _check_cache(source, member, gallery)
                negatives = embed_negatives(pairs, member.encoder)
            write_negatives(negatives, negatives_path(data, member))


def cached_encoder(source: Source, role: Role) -> str | None:
    """The encoder behind the source's own embeddings, where that is known."""
    file = source.embeddings.get(role)
    return source.encoder_of(role) or (PUBLISHED_ENCODERS[role[-1]] if file and file.path == CACHES[role] else None)


def stand_in(world: World, name: str, role: Role) -> Floats:
    """A simulated encoder: the world's embeddings, stretched, rotated and blurred by amounts that the name seeds."""
    rows = draw_embeddings(world, role)
    width, encoder = rows.shape[-1], stream(world.seed, "stand-in", name)
    distortion = encoder.uniform(0, MOST_DISTORTION)
    rotation = np.linalg.qr(encoder.standard_normal((width, width)))[0]
    mixed = rows * np.exp(distortion * encoder.standard_normal(width)) @ rotation
    mixed += distortion / width**0.5 * stream(world.seed, "stand-in", name, role).standard_normal(rows.shape)
    return reduce_items(torch.from_numpy(mixed), name).numpy()


def _check_cache(source: Source, member: Member, gallery: Floats) -> None:
    if not source.encoder_of("validation_y") and cached_encoder(source, "validation_y") == member.name:
        require_same_encoder(member.encoder, raw_texts(source, "validation_y"), gallery)
