"""The embeddings of the panel: data/embeddings/ENCODER holds a folder for each of its two roles."""

from collections.abc import Sequence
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
    Negatives,
    cached_encoder,
    embed_negatives,
    require_same_encoder,
    simulate_negatives,
    write_negatives,
)
from controlarm.semantics.negatives import HardNegative, hard_negatives
from controlarm.sources.annotations import pinned_annotations
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.precomputed import with_precomputed
from controlarm.sources.raw import raw_texts
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE, Role
from controlarm.sources.settings import Source
from controlarm.sources.world import World, draw_embeddings
from controlarm.studies.families.layout import member_roles, negatives_path, rows_path
from controlarm.studies.families.panel import Member, Panel

MOST_DISTORTION = 0.3
NO_NEGATIVES = Negatives(np.empty(0, np.int64), np.empty(0, np.str_), *np.empty((2, 0, 0), np.float32))


def write_panel(
    panel: Panel, source: Source, identity: pl.DataFrame, selection: Selection, categories: Categories, data: Path
) -> None:
    clean = selection.queries["clean_gallery"]
    if source.world:
        _write_stand_ins(panel, source.world, categories, clean, data)
        return
    # These first: a fault in them should not wait for the encoders before it.
    runs_texts = any(member.encoder for member in panel.language)
    pairs = hard_negatives(source, identity, pinned_annotations(source, "negatives"), clean) if runs_texts else []
    sources = {member.name: _source_for(member, source) for member in panel.members}
    for member in sorted(panel.members, key=lambda member: bool(member.encoder)):
        for role in member_roles(member):
            folder = rows_path(data, member, role).parent
            own = member.encoder and cached_encoder(source, role) == member.name
            write_embeddings(
                source if own else sources[member.name], role, categories.sizes[SPLIT_OF_ROLE[role]], folder
            )
            (folder / "cache.npy").unlink(missing_ok=True)  # the site's store of chunks holds the same
        if member.side == "y":
            write_negatives(_negatives(member, source, pairs, data), negatives_path(data, member))


def _source_for(member: Member, source: Source) -> Source:
    if not member.encoder:
        return with_precomputed(source, member.name, member.side)
    check_revision(member.encoder)
    return source.model_copy(update={"encoders": {member.side: member.name}})


def _negatives(member: Member, source: Source, pairs: Sequence[HardNegative], data: Path) -> Negatives:
    """A precomputed encoder cannot embed further texts, so it has none."""
    if not member.encoder:
        return NO_NEGATIVES
    if not source.encoder_of("validation_y") and cached_encoder(source, "validation_y") == member.name:
        gallery = read_npy(rows_path(data, member, "validation_y"))
        require_same_encoder(member.encoder, raw_texts(source, "validation_y"), gallery)
    return embed_negatives(pairs, member.encoder)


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
