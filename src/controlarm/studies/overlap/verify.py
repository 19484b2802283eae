"""Prove that the stored masks are intact and belong to this site's rows, and that the fits belong to the masks."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from controlarm.errors import UserError
from controlarm.fits.stored import read_index
from controlarm.leaks.matches import read_matches
from controlarm.masks.derive import ARM_OF_VARIANT, Population
from controlarm.masks.mask import REMEDY, read_mask, write_mask
from controlarm.masks.near import near_masks
from controlarm.masks.selection import check_files, read_selection
from controlarm.registry.dvc_private import delete_corrupted
from controlarm.settings import read_yaml
from controlarm.sources.metadata import gather_metadata, identity_of
from controlarm.sources.settings import load_source
from controlarm.studies.overlap.params import load_params


def own_population(root: Path) -> Population:
    """Built afresh from the pinned metadata, since a pulled identity table would prove nothing."""
    source = load_source(load_params(root).source, root)
    with tempfile.TemporaryDirectory() as scratch:
        gather_metadata(source, Path(scratch))
        return Population(identity_of(source, Path(scratch)))


def _locked_outputs(root: Path) -> dict[Path, str]:
    """The MD5 under which DVC stores each mask, or folder of masks."""
    lock = read_yaml(root / "dvc.lock") if (root / "dvc.lock").exists() else {"stages": {}}
    if not isinstance(lock, dict) or "stages" not in lock:
        raise UserError("dvc.lock is damaged; restore it from git")
    outputs = (output for stage in lock["stages"].values() for output in stage.get("outs", []))
    return {root / output["path"]: output["md5"] for output in outputs if output["path"].startswith("data/masks/")}


def _mask_paths(root: Path) -> list[Path]:
    expected = (path for path in _locked_outputs(root) if path.suffix == ".json")
    return sorted({*expected, *(root / "data/masks").rglob("*.json")})


def check_masks(root: Path, population: Population) -> Iterator[tuple[bool, str]]:
    """Whether each mask passed, and a line that says why."""
    paths = _mask_paths(root)
    if not paths:
        yield False, "there are no masks; run `dvc pull masks` or `dvc repro masks`"
    for path in paths:
        try:
            yield True, f"{path.stem}: intact, for this site's rows, {_prove(root, population, path)}"
        except FileNotFoundError as error:
            yield False, f"{Path(error.filename).relative_to(root)} is missing; run `dvc pull` or `dvc repro`"
        except UserError as error:
            yield False, str(error).replace(f"{root}/", "")


def check_fits(data: Path) -> tuple[bool, str]:
    fits = read_index(data / "fits").fits.values()
    for fit in fits:
        check_files(fit.folder, fit.files, "fit")
    stored = {path.stem: read_mask(path, None).sha256 for path in (data / "masks").rglob("*.json")}
    for mask in read_selection(data / "selection").masks:
        if stored.get(mask.name) != mask.mask_sha256:
            return False, f"the fits were not made with the stored mask {mask.name}; run `dvc repro`"
    return True, f"{len(fits)} fits: intact, and made with these masks"


def _prove(root: Path, population: Population, path: Path) -> str:
    """Derive a mask again, as far as this site can. A near-duplicate mask needs the matches, which are not pushed."""
    mask = population.load(path)
    if mask.variant in ARM_OF_VARIANT:
        return "derived again"
    seeds, proof = [] if mask.selection_seed is None else [mask.selection_seed], "derived again"
    if (root / "data/duplicates/matches.json").exists():
        right = mask in near_masks(population, read_matches(root / "data/duplicates"), seeds)
    elif mask.arm.parent not in population.rows:
        right = False
    elif seeds:
        others = (read_mask(other, population.sha256) for other in path.parent.glob("*.json"))
        targeted = [other.train_y_indices for other in others if other.arm.name == mask.arm.matches]
        right, proof = any(mask == population.control(mask.arm, rows, seeds[0]) for rows in targeted), "drawn again"
    else:
        right = set(mask.train_y_indices) <= set(population.rows[mask.arm.parent]["row"])
        proof = f"within arm {mask.arm.parent}; `dvc repro duplicates` would let it be derived again"
    if not right:
        raise UserError(f"{path} was edited: it does not follow from this site's rows; {REMEDY}")
    return proof


def mend_masks(root: Path, population: Population) -> Iterator[str]:
    """Derive each bad mask again, and delete DVC's corrupted copies, which no pull, push or rerun would replace."""
    yield from delete_corrupted(root, _locked_outputs(root))
    for path in _mask_paths(root):
        try:
            _prove(root, population, path)
        except (UserError, FileNotFoundError):
            if path.stem.partition("-")[0] in ARM_OF_VARIANT:
                write_mask(population.derive(path.stem), path.parent)
                yield f"derived {path.stem} again"
            else:
                path.unlink()
                yield f"removed {path.stem}; `dvc repro --force -s duplicates` makes it again"
