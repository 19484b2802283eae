"""What the paired validation rows say of two encoders. Nothing here selects a setting, an encoder or a fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from controlarm.align import prepare
from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Floats, as_rows
from controlarm.fits.ceiling import paired_ceiling, partner_scores, shuffled_floor
from controlarm.fits.models import Embedder
from controlarm.masks.selection import Selection
from controlarm.provenance.streams import stream
from controlarm.retrieval.similarity import linear_cka, nearest_neighbours, shared_neighbours
from controlarm.studies.families.design import NEIGHBOURS


@dataclass(frozen=True)
class Diagnostics:
    """With the top `removed` principal components taken from both sides. `fitted` is the stored maps' FOSCTTM."""

    removed: int
    cka: float | None
    mutual_knn: float
    ceiling: float
    fitted: float | None


@dataclass(frozen=True, eq=False)
class Space:
    """One encoder's `validation` rows, with the mean and the leading principal `directions` of its training rows."""

    validation: Floats
    mean: Floats
    directions: Floats
    _neighbours: dict[int, torch.Tensor] = field(default_factory=dict, init=False, repr=False)

    def without(self, count: int) -> Floats:
        if not count:
            return self.validation
        leading = self.directions[:count]
        return np.asarray(self.validation - (self.validation - self.mean) @ leading.T @ leading, np.float32)

    def neighbours(self, removed: int) -> torch.Tensor:
        """The costliest diagnostic, and the same in each of this encoder's crossings."""
        if removed not in self._neighbours:
            self._neighbours[removed] = nearest_neighbours(
                as_rows(self.without(removed), "the validation rows"), NEIGHBOURS
            )
        return self._neighbours[removed]


def space_of(training: Floats, validation: Floats, components: int) -> Space:
    side = prepare(training)
    columns = side.rows.T.contiguous()
    directions = torch.linalg.eigh(inner_products(columns, columns))[1].T.flip(0)[:components]
    return Space(validation, side.mean, directions.numpy().copy())


def diagnose(x: Space, y: Space, removed: int, maps: Sequence[Embedder], selection: Selection) -> Diagnostics:
    """The maps are not fitted again: this asks how much of their retrieval rests on the top components."""
    images, texts, queries = x.without(removed), y.without(removed), selection.queries["clean"]
    cka = linear_cka(images, texts)
    fitted = [partner_scores(*embed(images[queries], texts), queries).mean() for embed in maps]
    return Diagnostics(
        removed,
        None if math.isnan(cka) else cka,
        shared_neighbours(x.neighbours(removed), y.neighbours(removed)),
        float(paired_ceiling(images, texts, selection).mean()),
        float(np.mean(fitted)) if fitted else None,
    )


def floor_of(x: Space, y: Space, selection: Selection, crossing: str) -> dict[str, float]:
    """Each crossing draws its own shuffles, so that the floors do not all err to one side."""
    maps = shuffled_floor(x.validation, y.validation, selection, stream(0, "floor", crossing))
    return {"floor": float(maps.mean()), "floor_error": float(maps.std(ddof=1) / math.sqrt(len(maps)))}
