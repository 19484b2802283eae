"""For models that train elsewhere: masks go out as lists of ids, and a table of scores comes back."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml
from pydantic import RootModel

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_bytes, write_text
from controlarm.provenance.formats import write_npy
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.pins import Pinned, Place, check_place
from controlarm.provenance.site import keep_out_of_git, memory_folders, project_root
from controlarm.registry.revisions import all_revisions
from controlarm.settings import load_settings
from controlarm.studies.leakage.rows import read_rows
from controlarm.studies.leakage.schedule import IMPORTED, Schedule
from controlarm.tables.header import shown
from controlarm.tables.read import read_table
from controlarm.tables.write import csv_bytes

PINS = "conf/imported.yaml"
HEADER = (
    "# Written by `controlarm leakage import`: each table of scores that a schedule was given. The last one counts.\n"
)
FIRST_RUN = "run `controlarm leakage export FOLDER`, train and score each fit, then `controlarm leakage import FILE`"


def export_files(schedule: Schedule, folder: Path) -> dict[str, bytes]:
    """By path from `folder`, none of which is there with other content. Ids may be private, so git is kept away."""
    _require_imported(schedule)
    root, data = project_root(schedule.design.folder), schedule.design.folder / "data"
    check_place(folder, root)
    train, test = (read_rows(data, name)["name"] for name in ("train", "test"))
    listing = [{"fit": fit.id, "seed": fit.seed, "train": f"masks/{fit.mask}.txt"} for fit in schedule.fits]
    lists = {f"masks/{fit.mask}.txt": train.gather(schedule.masks.kept(fit.mask)) for fit in schedule.fits}
    files = {name: _lines(ids) for name, ids in (lists | {"test.txt": test}).items()}
    files["schedule.csv"] = csv_bytes(pl.DataFrame(listing))
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise UserError(f"{folder / name} exists and differs; name another folder")
    keep_out_of_git(folder, root)
    return files


def _lines(ids: pl.Series) -> bytes:
    """Not CSV, where an id such as 007 or -x would get an apostrophe, and a training script would then miss its row."""
    if len(broken := ids.filter(ids.str.contains(r"[\r\n]"))):
        raise UserError(f"an id has a line break ({shown(broken)}), so it cannot be listed; name other ids with --id")
    return "".join(f"{each}\n" for each in ids).encode()


def imports_of(schedule: Schedule) -> list[Pinned]:
    return _all_imports(schedule).get(_schedule_id(schedule), [])


def ever_imported(schedule: Schedule) -> set[str]:
    """The hash of each table of scores that these fits were given, also where git has taken its pin away since."""
    key, folder = _schedule_id(schedule), schedule.design.folder
    hashes = {path.name for place in memory_folders(folder, f"imports/{key}") for path in place.glob("[!.]*")}
    for revision in all_revisions(project_root(folder)):
        hashes |= {pin["sha256"] for pin in revision.settings.get("conf", {}).get("imported", {}).get(key, [])}
    return hashes | {pin.sha256 for pin in imports_of(schedule)}


def pin_scores(schedule: Schedule, file: Path, replace: bool) -> int:
    """Returns the number of scores."""
    _require_imported(schedule)
    count, pin, earlier = (
        sum(map(len, _read_scores(schedule, file).values())),
        Pinned(sha256=sha256_file(file)),
        imports_of(schedule),
    )
    if earlier[-1:] != [pin] and (others := sorted(ever_imported(schedule) - {pin.sha256})):
        earlier = [Pinned(sha256=each) for each in others]
    if earlier and earlier[-1] != pin and not replace:
        raise UserError(
            "these fits have other scores already; --replace takes the new ones, and makes the results exploratory"
        )
    check_place(file, root := project_root(schedule.design.folder))
    _place(root, pin).remember(file)
    for place in memory_folders(root, f"imports/{_schedule_id(schedule)}"):
        write_bytes(place / pin.sha256, b"")
    imports = _all_imports(schedule) | {_schedule_id(schedule): earlier if earlier[-1:] == [pin] else [*earlier, pin]}
    values = {key: [each.model_dump() for each in pins] for key, pins in imports.items()}
    write_text(schedule.design.folder / PINS, HEADER + yaml.safe_dump(values))
    return count


def write_imported(schedule: Schedule, folder: Path) -> None:
    """One array of scores for each fit. A fit with a single score has it for every item."""
    if IMPORTED not in schedule.design.profile.methods:
        write_bytes(folder / "rows.npy", b"")  # DVC warns of an empty folder
        return
    if not (pins := imports_of(schedule)):
        raise UserError(f"these fits have no imported scores yet; {FIRST_RUN}")
    scores = _read_scores(schedule, _place(project_root(), pins[-1]).locate(pins[-1].sha256))
    write_npy(folder / "rows.npy", np.zeros(schedule.masks.train, bool))
    for fit, values in scores.items():
        write_npy(folder / f"{fit}.npy", np.broadcast_to(values, schedule.masks.test))


def _read_scores(schedule: Schedule, file: Path) -> dict[str, Any]:
    table = read_table(file, ["fit", "score"], ["id"])
    expected = pl.DataFrame({"fit": [fit.id for fit in schedule.fits]})
    if "id" in table:
        items = read_rows(schedule.design.folder / "data", "test").select(id="name")
        expected = expected.join(items, how="cross", maintain_order="left_right")
    keys = expected.columns
    spelt = pl.col("score").str.to_lowercase().replace({"true": "1", "false": "0"})
    table = table.with_columns(number=spelt.str.replace(r"^(-?\d+),(\d+)$", "$1.$2").cast(pl.Float64, strict=False))
    faults = {
        "missing": expected.join(table, on=keys, how="anti", maintain_order="left"),
        "unknown": table.join(expected, on=keys, how="anti", maintain_order="left"),
        "repeated": table.filter(pl.struct(keys).is_duplicated()).unique(keys, maintain_order=True),
        "without a finite score": table.filter(~pl.col("number").is_finite().fill_null(False)),
    }
    names = {
        fault: rows.select(pl.concat_str(keys, separator=", ", ignore_nulls=True)) for fault, rows in faults.items()
    }
    found = [
        f"{len(rows):,} {'is' if len(rows) == 1 else 'are'} {fault} ({shown(rows.to_series().head(4))})"
        for fault, rows in names.items()
        if len(rows)
    ]
    if found:
        each = "each fit of schedule.csv" + " and each id of test.txt" * ("id" in keys)
        raise UserError(f"{file} needs one row for {each}. Of those, {'; '.join(found)}")
    numbers = expected.join(table, on=keys, maintain_order="left")["number"].to_numpy()
    return dict(zip((fit.id for fit in schedule.fits), numbers.reshape(len(schedule.fits), -1), strict=True))


def _require_imported(schedule: Schedule) -> None:
    if IMPORTED not in schedule.design.profile.methods:
        raise UserError(
            f"the profile fits its methods here; first set `methods: [{IMPORTED}]` in it, with "
            f"`method_settings: {{{IMPORTED}: {{metric: NAME, higher_is_better: true}}}}`"
        )


def _all_imports(schedule: Schedule) -> dict[str, list[Pinned]]:
    return load_settings(schedule.design.folder / PINS, RootModel[dict[str, list[Pinned]]]).root


def _schedule_id(schedule: Schedule) -> str:
    """The same fits of another model or of other data need scores of their own."""
    settings = [method.settings for method in schedule.methods if method.name == IMPORTED]
    return sha256_json([[fit.id for fit in schedule.fits], settings, schedule.design.source.model_dump()])[:16]


def _place(root: Path, pin: Pinned) -> Place:
    return Place(root, "set", pin.sha256, "controlarm leakage import FILE", "of imported scores")
