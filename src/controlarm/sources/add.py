"""Pin a folder as a source."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from controlarm.embeddings.encoders import load_encoder
from controlarm.embeddings.image_files import sha256_images
from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.pins import check_place
from controlarm.provenance.site import keep_out_of_git
from controlarm.sources.annotations import find_annotations
from controlarm.sources.files import register_folder
from controlarm.sources.image_places import TEXT_IMAGES, find_images
from controlarm.sources.layout import ARCHIVES, CACHES
from controlarm.sources.own import identity_from_tables
from controlarm.sources.own_files import find_files
from controlarm.sources.settings import Source, load_source


def add_source(root: Path, name: str, folder: Path, replace: bool, encoders: Mapping[str, str] = {}) -> Source:
    """Write conf/source/NAME.yaml. Where it exists, as at a second site, check the folder against it.

    `encoders` names one for the side x or y. A replaced source keeps those that it had.
    """
    folder, path = folder.resolve(), root / "conf/source" / f"{name}.yaml"
    check_place(folder, root)
    keep_out_of_git(folder, root)
    for encoder in encoders.values():
        load_encoder(encoder, root)
    if path.exists() and not replace:
        check_folder(load_source(name, root), folder, encoders)
    else:
        named: dict[Any, str] = {}
        with suppress(UserError):
            named |= load_source(name, root).encoders
        named |= encoders
        pins = _pins(folder) | ({"encoders": named} if named else {})
        write_text(path, yaml.safe_dump(pins, sort_keys=False, allow_unicode=True))
    register_folder(root, name, folder, found_files(folder))
    return load_source(name, root)


def found_files(folder: Path) -> set[str]:
    return set(re.findall(r"'path': '([^']*)'", str(_pins(folder))))


def _pins(folder: Path) -> dict[str, Any]:
    metadata: dict[str, Path] = {key: folder / name for key, name in ARCHIVES.items()}
    if any(path.exists() for path in metadata.values()):
        if missing := [path.name for path in metadata.values() if not path.exists()]:
            raise UserError(f"{folder} lacks {' and '.join(missing)}, which the published layout needs")
        layout = "coco"
        caches: dict[str, Path] = {role: folder / name for role, name in CACHES.items() if (folder / name).exists()}
    else:
        layout, (metadata, caches) = "tables", find_files(folder)
        identity_from_tables(metadata)  # refuse bad tables now, not at the first run
    for path in caches.values():
        from controlarm.embeddings.caches import open_cache  # torch, which a source without caches does not need

        open_cache(path)
    sha256 = cache(sha256_images)  # roles may share a folder of images

    def pin(path: Path) -> dict[str, str]:
        return {"path": path.relative_to(folder).as_posix(), "sha256": sha256(path)}

    pins: dict[str, Any] = {
        "layout": layout,
        "metadata": {key: pin(path) for key, path in metadata.items()},
        "embeddings": {role: pin(path) for role, path in caches.items()},
    }
    if text_images := next((folder / name for name in TEXT_IMAGES if (folder / name).exists()), None):
        pins["text_images"] = pin(text_images)
    if images := find_images(folder, layout, metadata):
        pins["images"] = {role: [pin(path) for path in paths] for role, paths in images.items()}
    if annotations := find_annotations(folder):
        pins["annotations"] = {kind: [pin(path) for path in paths] for kind, paths in annotations.items()}
    return pins


def check_folder(source: Source, folder: Path, encoders: Mapping[str, str] = {}) -> None:
    remedy = (
        f"choose another name, or pin this folder instead with `controlarm source add --replace {source.name} FOLDER`"
    )
    if source.world:
        raise UserError(f"{source.name} is a generated source; {remedy}")
    if not encoders.items() <= source.encoders.items():
        raise UserError(
            f"the source {source.name} exists without these encoders; choose another name, or add --replace"
        )
    # A site that only checks masks needs no embeddings and no images.
    optional = [*source.embeddings.values(), *(file for files in source.images.values() for file in files)]
    optional += [file for files in source.annotations.values() for file in files]
    for file in *source.metadata.values(), *(file for file in optional if (folder / file.path).exists()):
        if not (folder / file.path).exists() or sha256_images(folder / file.path) != file.sha256:
            raise UserError(
                f"the source {source.name} exists, and {folder / file.path} is not the file it pins; {remedy}"
            )
    # A source map that is never read would make the data look cleaner than they are.
    tables = find_files(folder)[0] if source.layout == "tables" else {}
    if unpinned := [path for key, path in tables.items() if key not in source.metadata]:
        raise UserError(f"the source {source.name} exists, and does not pin {unpinned[0]}; {remedy}")
