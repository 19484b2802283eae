"""Pin a folder as a source."""

from pathlib import Path
from typing import Any

import yaml

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import keep_out_of_git
from controlarm.sources.files import register_folder
from controlarm.sources.layout import ARCHIVES, CACHES
from controlarm.sources.own import find_files
from controlarm.sources.settings import Source, load_source


def add_source(root: Path, name: str, folder: Path, replace: bool) -> Source:
    """Write conf/source/NAME.yaml. Where it exists, as at a second site, check the folder against it."""
    folder, path = folder.resolve(), root / "conf/source" / f"{name}.yaml"
    if folder == root or folder in root.parents:
        raise UserError(f"{folder} holds the study itself; put the data in a folder of their own")
    if path.exists() and not replace:
        _check_pins(load_source(name, root), folder)
    else:
        write_text(path, yaml.safe_dump(_pins(folder), sort_keys=False, allow_unicode=True))
    keep_out_of_git(folder, root)
    register_folder(root, name, folder)
    return load_source(name, root)


def _pins(folder: Path) -> dict[str, Any]:
    metadata: dict[str, Path] = {key: folder / name for key, name in ARCHIVES.items()}
    if any(path.exists() for path in metadata.values()):
        if missing := [path.name for path in metadata.values() if not path.exists()]:
            raise UserError(f"{folder} lacks {' and '.join(missing)}, which the published layout needs")
        layout = "coco"
        caches: dict[str, Path] = {role: folder / name for role, name in CACHES.items() if (folder / name).exists()}
    else:
        layout, (metadata, caches) = "tables", find_files(folder)

    def pin(files: dict[str, Path]) -> dict[str, Any]:
        return {
            key: {"path": path.relative_to(folder).as_posix(), "sha256": sha256_file(path)}
            for key, path in files.items()
        }

    return {"layout": layout, "metadata": pin(metadata), "embeddings": pin(caches)}


def _check_pins(source: Source, folder: Path) -> None:
    remedy = (
        f"choose another name, or pin this folder instead with `controlarm source add --replace {source.name} FOLDER`"
    )
    if source.world:
        raise UserError(f"{source.name} is a generated source; {remedy}")
    # A site that only checks masks needs no embeddings.
    present = [file for file in source.embeddings.values() if (folder / file.path).exists()]
    for file in *source.metadata.values(), *present:
        if not (folder / file.path).exists() or sha256_file(folder / file.path) != file.sha256:
            raise UserError(
                f"the source {source.name} exists, and {folder / file.path} is not the file it pins; {remedy}"
            )
