"""Prove that the stored masks are intact and belong to this site's rows."""

import hashlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from controlarm.errors import UserError
from controlarm.masks.derive import ARM_OF_VARIANT, Population
from controlarm.masks.mask import write_mask
from controlarm.overlap.params import load_params
from controlarm.settings import read_yaml
from controlarm.sources.metadata import gather_metadata, identity_of
from controlarm.sources.settings import load_source


def own_population(root: Path) -> Population:
    """Built afresh from the pinned metadata, since a pulled identity table would prove nothing."""
    source = load_source(load_params(root).source, root)
    with tempfile.TemporaryDirectory() as scratch:
        gather_metadata(source, Path(scratch))
        return Population(identity_of(source, Path(scratch)))


def locked_masks(root: Path) -> dict[Path, str]:
    """The MD5 under which DVC stores each mask of the masks stage."""
    stages = read_yaml(root / "dvc.lock")["stages"] if (root / "dvc.lock").exists() else {}
    return {
        root / output["path"]: output["md5"]
        for name, stage in stages.items()
        if name.startswith("masks@")
        for output in stage["outs"]
    }


def check_masks(root: Path, population: Population) -> Iterator[tuple[bool, str]]:
    """Whether each mask passed, and a line that says why."""
    paths = sorted({*locked_masks(root), *(root / "data/masks").rglob("*.json")})
    if not paths:
        yield False, "there are no masks; run `dvc pull masks` or `dvc repro masks`"
    for path in paths:
        try:
            mask = population.load(path)
        except FileNotFoundError:
            yield False, f"{path.relative_to(root)} is missing; run `dvc pull masks` or `dvc repro masks`"
        except UserError as error:
            yield False, str(error).replace(f"{root}/", "")
        else:
            derived = "derived again" if mask.variant in ARM_OF_VARIANT else "not derivable from metadata alone"
            yield True, f"{mask.name}: intact, for this site's rows, {derived}"


def mend_masks(root: Path, population: Population) -> Iterator[str]:
    """Derive each bad mask again, and delete DVC's corrupted copies, which no pull, push or rerun would replace."""
    from dvc.repo import Repo

    locked = locked_masks(root)
    with Repo(str(root)) as repo:
        stores = {"the cache": repo.cache.local}
        if repo.config["core"].get("remote"):
            stores["the remote"] = repo.cloud.get_remote_odb()
        for place, store in stores.items():
            for path, md5 in locked.items():
                stored = store.oid_to_path(md5)
                if store.fs.exists(stored) and hashlib.md5(store.fs.read_bytes(stored)).hexdigest() != md5:
                    store.delete(md5)
                    store.fs.fs.invalidate_cache()
                    yield f"deleted a corrupted copy of {path.stem} from {place}"
    for path in sorted({*locked, *(root / "data/masks").rglob("*.json")}):
        try:
            population.load(path)
        except (UserError, FileNotFoundError):
            write_mask(population.derive(path.stem), path.parent)
            yield f"derived {path.stem} again"
