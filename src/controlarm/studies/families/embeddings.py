"""The embeddings of the panel: data/embeddings/ENCODER holds a folder for each of its two roles."""

from pathlib import Path

import numpy as np
import polars as pl
import torch

from controlarm.arrays.rows import Floats
from controlarm.embeddings.reduction import reduce_items
from controlarm.embeddings.revisions import check_revision
from controlarm.masks.selection import RowNumbers, Selection
from controlarm.provenance.formats import read_npy, write_npy
from controlarm.provenance.streams import stream
from controlarm.semantics.categories import Categories
from controlarm.semantics.negative_vectors import (
    cached_encoder,
    embed_negatives,
    require_same_encoder,
    simulate_negatives,
    write_negatives,
)
from controlarm.semantics.negatives import hard_negatives
from controlarm.sources.annotations import pinned_annotations
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.raw import raw_texts
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE, Role
from controlarm.sources.settings import Source
from controlarm.sources.world import World, draw_embeddings
from controlarm.studies.families.layout import member_roles, negatives_path, rows_path
from controlarm.studies.families.panel import Member, Panel

MOST_DISTORTION = 0.3


def write_panel(
    panel: Panel, source: Source, identity: pl.DataFrame, selection: Selection, categories: Categories, data: Path
) -> None:
    clean = selection.queries["clean_gallery"]
    if source.world:
        _write_stand_ins(panel, source.world, categories, clean, data)
        return
    # These first: a fault in them should not wait for the encoders before it.
    pairs = hard_negatives(source, identity, pinned_annotations(source, "negatives"), clean)
    for member in panel.members:
        check_revision(member.encoder)
    for member in panel.members:
        for role in member_roles(member):
            folder, own = rows_path(data, member, role).parent, cached_encoder(source, role) == member.name
            named = source if own else source.model_copy(update={"encoders": {member.side: member.name}})
            write_embeddings(named, role, categories.sizes[SPLIT_OF_ROLE[role]], folder)
            (folder / "cache.npy").unlink(missing_ok=True)  # the site's store of chunks holds the same
        if member.side == "y":
            _check_cache(source, member, read_npy(rows_path(data, member, "validation_y")))
            write_negatives(embed_negatives(pairs, member.encoder), negatives_path(data, member))


def _write_stand_ins(panel: Panel, world: World, categories: Categories, clean: RowNumbers, data: Path) -> None:
    for role in ROLES:
        drawn = draw_embeddings(world, role)
        for member in (member for member in panel.members if role in member_roles(member)):
            write_npy(rows_path(data, member, role), rows := _stand_in(drawn, world.seed, member.name, role))
            if role == "validation_y":
                negatives = simulate_negatives(rows, categories.rarest("validation"), clean)
                write_negatives(negatives, negatives_path(data, member))


def _stand_in(rows: Floats, seed: int, name: str, role: Role) -> Floats:
    """A simulated encoder: the world's embeddings, stretched, rotated and blurred by amounts that the name seeds."""
    width, encoder = rows.shape[-1], stream(seed, "stand-in", name)
    distortion = encoder.uniform(0, MOST_DISTORTION)
    rotation = np.linalg.qr(encoder.standard_normal((width, width)))[0]
    mixing = (np.exp(distortion * encoder.standard_normal((width, 1))) * rotation).astype(np.float32)
    mixed = stream(seed, "stand-in", name, role).standard_normal(rows.shape, np.float32)
    mixed *= distortion / width**0.5
    mixed += (rows.reshape(-1, width) @ mixing).reshape(rows.shape)
    return reduce_items(torch.from_numpy(mixed), name).numpy()


def _check_cache(source: Source, member: Member, gallery: Floats) -> None:
    if not source.encoder_of("validation_y") and cached_encoder(source, "validation_y") == member.name:
        require_same_encoder(member.encoder, raw_texts(source, "validation_y"), gallery)
