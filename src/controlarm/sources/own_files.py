"""Which file of a user's folder is which."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from controlarm.embeddings.cache_columns import ARRAY_SUFFIXES, CACHE_SUFFIXES, has_vectors
from controlarm.embeddings.cache_ids import ids_beside
from controlarm.errors import Problems, UserError
from controlarm.sources.identity import SPLITS
from controlarm.sources.own_tables import ID_COLUMNS, ID_NAMES, SECOND_NAMES
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE
from controlarm.tables.header import column_key, shown
from controlarm.tables.read import READERS, table_columns
from controlarm.tables.shards import is_hidden, shards_of

TABLES = (*SPLITS, "source_map")
SUBFOLDERS = ("embeddings", "tables")
SHARD_NUMBER = r"[-_.]([0-9]+(?:-of-[0-9]+.*)?)$"
EMBEDDINGS_OF_SIDE = {"x": "img_emb", "y": "text_emb"}  # clip-retrieval's folders


def find_files(
    folder: Path, tables: Mapping[str, Path] = {}, embeddings: Mapping[str, Path] = {}
) -> tuple[dict[str, Path], dict[str, Path]]:
    """The tables by name and the embeddings by role: those given, and the others by their names.

    One Parquet file may be both. Embeddings may be absent.
    """
    problems, entries = Problems(), list_entries(folder)
    found_tables, found_arrays = _classify(entries, problems)
    chosen, caches = dict(tables), dict(embeddings)
    for role in ROLES:
        if role not in caches and (path := _only(found_arrays[role], f"{role} embeddings", problems)):
            caches[role] = path
    for name in TABLES:
        own = [caches[role] for role in ROLES if role in caches and SPLIT_OF_ROLE[role] == name]
        beside = [path for path in map(ids_beside, own) if path]
        # NAME_ids is the table only where there is no other.
        paths = [path for path in found_tables[name] if path not in beside] or found_tables[name]
        paths = paths or [*filter(_has_ids, own), *beside][:1]
        if name not in chosen and (path := _only(paths, f"{name} table", problems)):
            chosen[name] = path
    if missing := [split for split in SPLITS if split not in chosen and not found_tables[split]]:
        options = " ".join(f"--{split.replace('_', '-')} FILE" for split in missing)
        problems.append(
            f"{folder} has no table named {' or '.join(missing)} (it has "
            f"{shown((path.name for path in entries), 8) or 'no files'}); give {options}, "
            "or --captions FILE for one table of images and their captions"
        )
    used = [*chosen.values(), *caches.values(), *map(ids_beside, caches.values())]
    for path in (path for path in entries if path.is_file() and path not in used):
        with problems.noted():
            _refuse_stray(path, {*chosen, *caches}, may_be_map=not tables and "source_map" not in chosen)
    problems.refuse()
    return {name: chosen[name] for name in TABLES if name in chosen}, {
        role: caches[role] for role in ROLES if role in caches
    }


def list_entries(folder: Path) -> list[Path]:
    """The files and folders that may be a source's, without those that systems and editors leave behind."""
    places = [folder, *(folder / name for name in SUBFOLDERS)]
    return sorted(
        path for place in places for path in place.glob("*") if not is_hidden(path.name) and path not in places
    )


def _name_of(stem: str) -> str | None:
    stem = column_key(stem).removesuffix("embeddings").removesuffix("ids")
    return next((name for name in (*TABLES, *ROLES) if column_key(name) == stem), None)


def named_entries(entries: list[Path]) -> Iterator[tuple[str, Path]]:
    """What is named after a table or a role: a file, a folder of shards, or a pattern for numbered files."""
    for path in entries:
        if name := _name_of(path.name if path.is_dir() else path.stem):
            sides = [role for role in ROLES if name in (role, SPLIT_OF_ROLE[role])]
            inner: list[tuple[str, Path]] = [(role, path / EMBEDDINGS_OF_SIDE[role[-1]]) for role in sides]
            yield from [(role, place) for role, place in inner if place.is_dir()] or [(name, path)]
        elif (number := re.search(SHARD_NUMBER, path.stem)) and (name := _name_of(path.stem[: number.start()])):
            yield name, path.with_name(f"{path.stem[: number.start(1)]}[0-9]*{path.suffix}")


def _classify(entries: list[Path], problems: Problems) -> tuple[dict[str, list[Path]], dict[str, list[Path]]]:
    tables: dict[str, list[Path]] = defaultdict(list)
    arrays: dict[str, list[Path]] = defaultdict(list)
    for name, path in dict.fromkeys(named_entries(entries)):
        with problems.noted():
            for first in shards_of(path)[:1]:
                suffix = first.suffix.lower()
                is_ids = column_key(path.stem).endswith("ids")
                if (
                    name in ROLES
                    and not is_ids
                    and (suffix in ARRAY_SUFFIXES or (suffix == ".parquet" and has_vectors(first)))
                ):
                    arrays[name].append(path)
                elif suffix in READERS:
                    tables[name].append(path)
    return tables, arrays


def _has_ids(cache: Path) -> bool:
    if [file.suffix.lower() for file in shards_of(cache)[:1]] != [".parquet"]:
        return False
    return bool({*map(column_key, table_columns(cache))} & {*map(column_key, (*ID_COLUMNS, "source", *ID_NAMES))})


def _only(paths: list[Path], what: str, problems: Problems) -> Path | None:
    """A single file goes before shards."""
    paths = [path for path in paths if path.is_file()] or paths
    if len(paths) > 1:
        problems.append(f"{' and '.join(map(str, paths))} could each be the {what}; name one by its option")
    return paths[0] if paths else None


def _refuse_stray(path: Path, found: Collection[str], may_be_map: bool) -> None:
    """A source map that went unnoticed would make the data look cleaner than they are."""
    name = _name_of(path.stem)
    if name and name not in found and path.suffix.lower() not in (*READERS, *ARRAY_SUFFIXES, ".zip"):
        kinds = READERS if name in TABLES else CACHE_SUFFIXES
        raise UserError(f"{path} is not a kind of file that controlarm reads; save it as one of {', '.join(kinds)}")
    columns: set[str] = set()
    if may_be_map and not name and not re.search(SHARD_NUMBER, path.stem):
        with suppress(UserError):
            columns = {*map(column_key, table_columns(path, (*ID_COLUMNS, "source")))}
    if all(columns & {*map(column_key, names)} for names in SECOND_NAMES.items()):
        raise UserError(
            f"{path} has item ids and source ids, but is not read; give --source-map {path.name}, "
            "or move it out of the folder"
        )
