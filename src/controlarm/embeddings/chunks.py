"""Finished chunks of embeddings, kept by what they were computed from, so that no run repeats one."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import DamagedError, npz_bytes, read_npz
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.site import project_root, site_folder

Item = TypeVar("Item", bound=Hashable)

FORMAT_VERSION = 2  # raise it when the same settings come to give other vectors


def site_store() -> Path:
    return site_folder(project_root()) / "embeddings"


def places_in(distinct: Sequence[Item], items: Sequence[Item]) -> list[int]:
    """Rows often share a text or an image, which is computed once."""
    place = {item: number for number, item in enumerate(distinct)}
    return [place[item] for item in items]


@dataclass(frozen=True)
class Chunks:
    """The chunks of one `recipe`: weights, preprocessing, pooling and precision. With no folder, none are kept."""

    folder: Path | None
    recipe: Mapping[str, Any]

    def find(self, contents: list[str]) -> dict[str, NDArray[Any]] | None:
        if self.folder:
            with suppress(FileNotFoundError, DamagedError):
                return read_npz(self.folder / self._name(contents))
        return None

    def keep(self, contents: list[str], arrays: Mapping[str, NDArray[Any]]) -> None:
        if self.folder:
            write_bytes(self.folder / self._name(contents), npz_bytes(arrays))

    def _name(self, contents: list[str]) -> str:
        return f"{sha256_json([FORMAT_VERSION, self.recipe, contents])}.npz"
