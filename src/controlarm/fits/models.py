"""Use a stored fit's model on further rows."""

from collections.abc import Callable
from typing import Any

import torch

from controlarm.arrays.rows import as_rows
from controlarm.fits.method import Method, load_method
from controlarm.fits.stored import StoredFit
from controlarm.provenance.site import project_root

Embedder = Callable[[Any, Any], tuple[torch.Tensor, torch.Tensor]]


def method_of(fit: StoredFit) -> Method:
    return load_method(fit.method, fit.settings, project_root())


def embedder_of(fit: StoredFit) -> Embedder:
    """A function from rows of x and of y to the same rows in the fit's common space."""
    file, model = method_of(fit).file, fit.model()

    def embed(x: Any, y: Any) -> tuple[torch.Tensor, torch.Tensor]:
        queries, gallery = file.embed(model, x, y, "cpu")
        return as_rows(queries, "the embedded x"), as_rows(gallery, "the embedded y")

    return embed
