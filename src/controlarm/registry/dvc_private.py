"""Every call into DVC's Python code, none of which is a public interface. It is imported on demand, being slow."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from controlarm.errors import UserError

# Before an experiment, DVC warns of each output that has not been made yet: dozens of lines in a new study.
START = """
import logging, sys
from dvc.cli import main
for name in "dvc_data.hashfile.checkout", "dvc_data.index.checkout":
    logging.getLogger(name).addFilter(lambda record: not record.getMessage().startswith("No file hash info"))
errors = logging.StreamHandler(open(sys.argv.pop(1), "w"))
errors.setLevel(logging.ERROR)
errors.format = lambda record: f"{record.getMessage()} {record.exc_info[1] if record.exc_info else ''}"
logging.getLogger("dvc").addHandler(errors)
sys.exit(main(sys.argv[1:]))
"""


@dataclass(frozen=True)
class Stage:
    """`follows` names the stages whose outputs it reads; `reported` are the outputs that git keeps."""

    name: str
    command: str
    follows: set[str]
    inputs: list[Path]
    outputs: list[Path]
    reported: list[Path]


def start_dvc(folder: Path, *arguments: str, errors: int | None = None) -> subprocess.Popen[bytes]:
    """DVC's errors also go, a line each, to the file descriptor `errors`."""
    command = [sys.executable, "-c", START, f"/dev/fd/{errors}" if errors else os.devnull, *arguments]
    return subprocess.Popen(command, cwd=folder, env=stage_environment(), pass_fds=[errors] if errors else [])


def stage_environment() -> dict[str, str]:
    """Stages start as `python`, which must be this one, whether or not its environment is active."""
    return os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}


def set_parameter(file: str, change: str) -> None:
    """What `dvc exp run -S FILE:CHANGE` does to the file."""
    from dvc.exceptions import DvcException
    from dvc.utils.hydra import apply_overrides

    try:
        apply_overrides(file, [change])
    except (DvcException, ValueError) as error:
        raise UserError(f"-S {change} does not fit {file}; spell the key and the value as that file does") from error


def stages_of(root: Path, study: Path) -> list[Stage]:
    """In an order in which they can run."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    def paths(entries: Any) -> list[Path]:
        return [Path(entry.fs_path) for entry in entries]

    try:
        with Repo(str(root)) as repo:
            before = repo.index.graph.succ
    except DvcException as error:
        raise UserError(f"DVC cannot read the pipeline ({' '.join(str(error).split())}); mend that first") from error
    stages = []
    for stage in TopologicalSorter(before).static_order():
        if Path(stage.wdir) == study:
            follows, reported = {each.name for each in before[stage]}, [out for out in stage.outs if not out.use_cache]
            stages.append(Stage(stage.name, stage.cmd, follows, paths(stage.deps), paths(stage.outs), paths(reported)))
    return stages


def delete_corrupted(root: Path, objects: Mapping[Path, str]) -> Iterator[str]:
    """Delete from the cache and the remote each of `objects` whose bytes lack the MD5 of its name, and say so."""
    from dvc.repo import Repo

    with Repo(str(root)) as repo:
        stores = {"the cache": repo.cache.local}
        if repo.config["core"].get("remote"):
            stores["the remote"] = repo.cloud.get_remote_odb()
        for place, store in stores.items():
            yield from (f"deleted a corrupted copy of {name} from {place}" for name in _purge(store, objects))


def _purge(store: Any, objects: Mapping[Path, str]) -> Iterator[str]:
    for path, md5 in objects.items():
        if not store.fs.exists(stored := store.oid_to_path(md5)):
            continue
        content = store.fs.read_bytes(stored)
        if hashlib.md5(content).hexdigest() != md5.removesuffix(".dir"):
            store.delete(md5)
            yield path.stem
        elif md5.endswith(".dir"):  # it lists a folder's files
            if inside := list(_purge(store, {path / each["relpath"]: each["md5"] for each in json.loads(content)})):
                store.delete(md5)  # or a push would take the folder as complete
            yield from inside
