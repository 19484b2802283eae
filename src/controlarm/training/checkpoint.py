"""The state of a run, kept so that it can go on after a kill."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from controlarm.provenance.atomic import atomic_path

FORMAT_VERSION = 1


@dataclass
class State:
    """`history` has one entry a validation. The two sums cover the steps since the last one."""

    step: int = 0
    tokens: int = 0
    cross_entropy: float = 0.0
    targets: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    @property
    def best(self) -> dict[str, Any]:
        return min(self.history, key=lambda entry: entry["validation_loss"])


def save_checkpoint(path: Path, parts: dict[str, Any]) -> None:
    """The content follows its SHA-256, since torch does not notice damage to a tensor."""
    content = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **parts}, content)
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(hashlib.sha256(content.getbuffer()).digest())
        file.write(content.getbuffer())


def load_checkpoint(path: Path) -> dict[str, Any] | None:
    """None if there is no usable one: starting again gives the same result."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        digest, content = file.read(hashlib.sha256().digest_size), file.read()
    if hashlib.sha256(content).digest() != digest:
        return None
    parts: dict[str, Any] = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    return parts if parts["format_version"] == FORMAT_VERSION else None
