"""Which file of a user's folder is which."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.identity import SPLITS
from controlarm.sources.own_tables import ID_COLUMNS, SECOND_NAMES, read_items
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE
from controlarm.tables.header import column_key, shown
from controlarm.tables.ids import comparison_keys
from controlarm.tables.read import READERS, read_table

TABLES = (*SPLITS, "source_map")
ARRAY_SUFFIXES = (".npy", ".pt", ".pth", ".safetensors")
SUBFOLDERS = ("embeddings", "tables")
LEAST_WIDTH = 8  # fewer floating-point columns than this are a table's scores and sizes, not an embedding


def find_files(folder: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """The tables by name and the embeddings by role. One Parquet file may be both. Embeddings may be absent."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder; name the folder that holds train_x, train_y and validation")
    paths = sorted(
        path
        for place in (folder, *(folder / name for name in SUBFOLDERS))
        for path in place.glob("[!.~]*")  # not the hidden files and lock files of macOS and Excel
        if path.is_file()
    )
    tables, arrays, with_ids = _classify(paths)
    embeddings: dict[str, Path] = {role: _only(arrays[role], f"{role} embeddings") for role in ROLES if role in arrays}
    for role in ROLES:
        if embeddings.get(role) in with_ids and not tables[SPLIT_OF_ROLE[role]]:
            tables[SPLIT_OF_ROLE[role]] = [embeddings[role]]
    if missing := [split for split in SPLITS if not tables[split]]:
        raise UserError(
            f"{folder} has no table named {' or '.join(missing)}, such as {missing[0]}.csv with a column item_id "
            f"(it has {shown((path.name for path in paths), 8) or 'no files'}); add or rename one"
        )
    found = {name: _only(tables[name], f"{name} table") for name in TABLES if tables[name]}
    _refuse_strays([path for path in paths if path not in (*found.values(), *embeddings.values())], found, embeddings)
    for role in ROLES:
        if embeddings.get(role) in with_ids and embeddings[role] != found[SPLIT_OF_ROLE[role]]:
            _check_order(embeddings[role], found[SPLIT_OF_ROLE[role]])
    return found, embeddings


def _name_of(path: Path) -> str | None:
    stem = column_key(path.stem).removesuffix("embeddings").removesuffix("ids")
    return next((name for name in (*TABLES, *ROLES) if column_key(name) == stem), None)


def _classify(paths: list[Path]) -> tuple[dict[str, list[Path]], dict[str, list[Path]], set[Path]]:
    arrays: dict[str, list[Path]] = defaultdict(list)
    tables, with_ids = defaultdict(list), set()
    for path in paths:
        suffix, name = path.suffix.lower(), _name_of(path)
        if name is None:
            continue
        has_vectors, has_ids = _parquet_holds(path) if suffix == ".parquet" else (suffix in ARRAY_SUFFIXES, False)
        if has_vectors and name in ROLES:
            arrays[name].append(path)
            if has_ids:
                with_ids.add(path)
        elif suffix in READERS:
            tables[name].append(path)
    return tables, arrays, with_ids


def _parquet_holds(path: Path) -> tuple[bool, bool]:
    """Whether the file has embeddings, and whether it has ids."""
    try:
        schema = pl.scan_parquet(path, glob=False).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{path} cannot be read as Parquet; save or copy it again") from error
    ids = {column_key(name) for name in (*ID_COLUMNS, *SECOND_NAMES.values())}
    others = [dtype for name, dtype in schema.items() if column_key(name) not in ids]
    lists = [dtype for dtype in others if dtype.is_nested() and "Float" in str(dtype)]
    return bool(lists) or sum(dtype.is_float() for dtype in others) >= LEAST_WIDTH, len(others) < len(schema)


def _only(paths: list[Path], what: str) -> Path:
    if len(paths) > 1:
        raise UserError(f"{' and '.join(map(str, paths))} could each be the {what}; keep one of them in the folder")
    return paths[0]


def _refuse_strays(unused: list[Path], tables: Mapping[str, Path], embeddings: Mapping[str, Path]) -> None:
    """A source map that went unnoticed would make the data look cleaner than it is."""
    for path in unused:
        name = _name_of(path)
        if name and name not in (*tables, *embeddings) and path.suffix.lower() not in READERS:
            kinds = READERS if name == "source_map" else (*ARRAY_SUFFIXES, ".parquet")
            raise UserError(f"{path} is not a kind of file that controlarm reads; save it as one of {', '.join(kinds)}")
        if "source_map" not in tables and _reads_as_source_map(path):
            raise UserError(
                f"{path} has item ids and source ids, but not under a name that is read; "
                f"rename it to source_map{path.suffix}, or move it out of the folder"
            )


def _reads_as_source_map(path: Path) -> bool:
    with suppress(UserError):
        # By its columns alone: a map that would be refused is still a map.
        columns = {*read_table(path, (), (*ID_COLUMNS, "source")).columns}
        return all(columns & {*names} for names in SECOND_NAMES.items())
    return False


def _check_order(embeddings: Path, table: Path) -> None:
    ours, theirs = (read_items(path)["item_id"] for path in (embeddings, table))
    if len(ours) != len(theirs):
        raise UserError(
            f"{embeddings} has {len(ours):,} rows and {table} has {len(theirs):,}; give them the same items"
        )
    differing = comparison_keys(ours, embeddings.name).ne_missing(comparison_keys(theirs, table.name)).arg_true()
    if len(differing):
        row = differing[0]
        one, other = (shown([ids[row] or ""]) for ids in (ours, theirs))
        raise UserError(
            f"row {row} (counting from 0) is {one} in {embeddings} and {other} in {table}; "
            "put both in the same order or, if those ids are of another kind, drop them from the first"
        )
