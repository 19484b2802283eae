"""Pin a folder as a source."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from controlarm.embeddings.encoders import Encoder, load_encoder
from controlarm.embeddings.image_files import SUFFIXES, sha256_images
from controlarm.errors import Problems, UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.pins import check_place
from controlarm.provenance.site import keep_out_of_git
from controlarm.settings import parse_settings
from controlarm.sources.annotations import find_annotations
from controlarm.sources.files import register_folder
from controlarm.sources.image_places import PACKED, SHARING, TEXT_IMAGES, find_images
from controlarm.sources.layout import ARCHIVES, CACHES
from controlarm.sources.own_files import TABLES, find_files, list_entries, named_entries
from controlarm.sources.own_items import Items
from controlarm.sources.own_tables import column_for
from controlarm.sources.roles import ROLES, Role
from controlarm.sources.settings import Options, Source, load_source
from controlarm.sources.survey import Survey
from controlarm.tables.shards import sha256_shards, shards_of

Findings = list[tuple[str, str]]


@dataclass
class Found:
    """A folder's files by their part in the source, and what was learnt of them."""

    layout: str
    metadata: Mapping[str, Path]
    embeddings: Mapping[Role, Path]
    images: Mapping[Role, list[Path]]
    embedding_ids: Mapping[Role, Path] = field(default_factory=dict)
    x_item: str | None = None
    findings: Findings = field(default_factory=list)


def add_source(
    root: Path,
    name: str,
    folder: Path,
    replace: bool,
    encoders: Mapping[str, str] = {},
    options: Mapping[str, Any] = {},
    findings: Findings | None = None,
) -> Source:
    """Write conf/source/NAME.yaml. Where it exists, as at a second site, check the folder against it.

    `encoders` names one for the side x or y, and `options` has fields of `Options`. A replaced source keeps those that
    it had, unless they are given anew. `findings` receives what was understood.
    """
    folder, path = folder.resolve(), root / "conf/source" / f"{name}.yaml"
    check_place(folder, root)
    keep_out_of_git(folder, root)
    given = parse_settings({**options, "encoders": encoders}, Options, "the options")
    if path.exists() and not replace:
        if given.over(source := load_source(name, root)) != Options().over(source):
            raise UserError(f"the source {name} exists with other encoders or options; add --replace, or rename it")
        check_folder(source, folder)
    else:
        with suppress(UserError):
            earlier = load_source(name, root)
            is_same = all(_exists(folder / file.path) for file in earlier.metadata.values())
            given = given.over(earlier if is_same else Options(encoders=earlier.encoders))
        loaded: dict[str, Encoder] = {side: load_encoder(encoder, root) for side, encoder in given.encoders.items()}
        published = any((folder / archive).exists() for archive in ARCHIVES.values())
        if published and given != Options(encoders=given.encoders):
            raise UserError(f"{folder} has the published layout, whose files and columns are fixed; drop those options")
        found = _find_published(folder) if published else _find_own(folder, given, loaded)
        pins = _pins(folder, found) | given.model_dump(exclude_defaults=True)
        write_text(path, yaml.safe_dump(pins, sort_keys=False, allow_unicode=True))
        if findings is not None:
            findings += found.findings + _passed_over(folder, load_source(name, root))
    source = load_source(name, root)
    register_folder(root, name, folder, found_files(source, folder))
    return source


def _find_published(folder: Path) -> Found:
    metadata = {key: folder / name for key, name in ARCHIVES.items()}
    if missing := [path.name for path in metadata.values() if not path.exists()]:
        raise UserError(f"{folder} lacks {' and '.join(missing)}, which the published layout needs")
    caches = {role: folder / name for role, name in CACHES.items() if (folder / name).exists()}
    problems = Problems()
    for path in caches.values():
        from controlarm.embeddings.caches import open_cache  # torch, which a source without caches does not need

        with problems.noted():
            open_cache(path)
    problems.refuse()
    return Found("coco", metadata, caches, find_images(folder, "coco", {}, search=False))


def _find_own(folder: Path, options: Options, encoders: Mapping[str, Encoder]) -> Found:
    named = {key: folder / path for key, path in options.files.items()}
    Problems(f"there is no {path}; correct its option" for path in named.values() if not _exists(path)).refuse()
    tables, arrays = _find_files(folder, options)
    if "images" in named:
        images = {role: [named["images"]] for role in SHARING}
    else:
        images = find_images(folder, "tables", tables, search=any(each.image for each in encoders.values()))
    images |= {role: [named[f"images.{role}"]] for role in ROLES if f"images.{role}" in named}
    if "train_y" in images and images["train_y"] == images.get("train_x") and "images.train_y" not in named:
        _drop_if_unnamed(images, Items(tables["train_y"], "train_y", options.reading()))
    caches = {role: arrays[role] for role in ROLES if role in arrays}
    survey = Survey(tables, caches, images, encoders, options.reading())
    survey.run()
    ids = {role: path for role in caches if (path := survey.ids_of(role))}
    return Found("tables", tables, caches, images, ids, survey.reading.x_item, survey.findings)


def _find_files(folder: Path, options: Options) -> tuple[dict[str, Path], dict[str, Path]]:
    named = {key: folder / path for key, path in options.files.items()}
    caches: dict[str, Path] = {role: named[f"embeddings.{role}"] for role in ROLES if f"embeddings.{role}" in named}
    return find_files(folder, {name: named[name] for name in TABLES if name in named}, caches)


def _drop_if_unnamed(images: dict[Role, list[Path]], texts: Items) -> None:
    """Images that all roles share are the training texts' too, if those name theirs."""
    try:
        if not column_for(texts.path, "train_y", ("image_y", "image"), ("image_y", "image"), texts.reading):
            texts.images("train_y", images["train_y"])
    except UserError:
        del images["train_y"]


def _pins(folder: Path, found: Found) -> dict[str, Any]:
    of_file, of_images = cache(sha256_shards), cache(sha256_images)  # roles may share a file, or a folder of images

    def pin(path: Path, sha256: Any = of_file) -> dict[str, str]:
        return {"path": path.relative_to(folder).as_posix(), "sha256": sha256(path)}

    pins: dict[str, Any] = {
        "layout": found.layout,
        "metadata": {key: pin(path) for key, path in found.metadata.items()},
        "embeddings": {role: pin(path) for role, path in found.embeddings.items()},
    }
    text_images = next((folder / name for name in TEXT_IMAGES if (folder / name).exists()), None)
    further = {
        "embedding_ids": {role: pin(path) for role, path in found.embedding_ids.items()},
        "text_images": text_images and pin(text_images),
        "images": {role: [pin(path, of_images) for path in paths] for role, paths in found.images.items()},
        "annotations": {kind: [pin(path) for path in paths] for kind, paths in find_annotations(folder).items()},
        "x_item": found.x_item,
    }
    return pins | {key: value for key, value in further.items() if value}


def _passed_over(folder: Path, source: Source) -> Findings:
    used = {folder / file.path for file in source.pinned_files()}
    used |= {path for file in source.pinned_files() if "*" in file.path for path in shards_of(folder / file.path)}
    used |= {parent for path in used for parent in path.parents}
    used |= {folder / source.text_images.path} if source.text_images else set()
    unused = [path for path in list_entries(folder) if path not in used]
    if any(file.path == "." for files in source.images.values() for file in files):
        unused = [path for path in unused if path.is_file() and not path.name.lower().endswith(SUFFIXES)]
    return [("passed over", path.relative_to(folder).as_posix()) for path in unused]


def _exists(path: Path) -> bool:
    return path.exists() or bool(shards_of(path))


def found_files(source: Source, folder: Path) -> set[str]:
    """What lies in the folder under a name that the source pins or `source add` looks for. Nothing is read."""
    usual = [*ARCHIVES.values(), *CACHES.values(), *TEXT_IMAGES]
    usual += [f"images/{name}{suffix}" for name in (*ROLES, "validation") for suffix in PACKED]
    paths = [path for _, path in named_entries(list_entries(folder))]
    paths += [folder / name for name in usual if (folder / name).exists()]
    paths += [path for paths in find_annotations(folder).values() for path in paths]
    paths += [folder / file.path for file in source.pinned_files() if _exists(folder / file.path)]
    return {path.relative_to(folder).as_posix() for path in paths}


def check_folder(source: Source, folder: Path) -> None:
    """Refuse a folder that does not hold what the source pins."""
    remedy = (
        f"restore it, or pin it anew: `controlarm source add --replace {source.name} FOLDER`, or under another name"
    )
    if source.world:
        raise UserError(f"{source.name} is a generated source; choose another name, or add --replace")
    images = [file for files in source.images.values() for file in files]
    for file in source.pinned_files():
        path, sha256 = folder / file.path, sha256_images if file in images else sha256_shards
        # A site that only checks masks needs no embeddings and no images.
        if (_exists(path) or file in source.metadata.values()) and not (_exists(path) and sha256(path) == file.sha256):
            raise UserError(f"the source {source.name} exists, and {path} is not the file it pins; {remedy}")
    # A source map that is never read would make the data look cleaner than they are.
    if source.layout == "tables":
        tables = _find_files(folder, source)[0]
        if unpinned := [path for key, path in tables.items() if key not in source.metadata]:
            raise UserError(f"the source {source.name} exists, and does not pin {unpinned[0]}; {remedy}")
