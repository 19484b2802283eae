"""controlarm's own aligner, which searches among many starts. It has no settings."""

from dataclasses import asdict
from typing import Any

from controlarm.errors import UserError
from controlarm.fits.method import Training, Traits
from controlarm.fits.methods.paper import MODEL_FILE, embed

__all__ = ["MODEL_FILE", "embed", "fit", "traits"]  # its maps are stored and applied as the paper's are


def fit(train: Training) -> dict[str, Any]:
    from controlarm.align.multistart.aligner import MultistartProcrustes

    aligner = MultistartProcrustes(train.seed, train.device).fit(train.x, train.y, train.pairs)
    train.notes.update(aligner.record)
    return asdict(aligner.alignment)


def traits(x_rows: int, y_rows: int) -> Traits:
    if min(x_rows, y_rows) < 2:
        raise UserError("multistart needs two rows a side, and a fit has fewer; use more rows")
    return Traits()
