"""Recompute every reported number from the stored ranks."""

from collections.abc import Iterator
from pathlib import Path

from controlarm.analysis.files import analysis_files
from controlarm.masks.mask import read_mask
from controlarm.overlap.results import load_results
from controlarm.overlap.selection import check_files
from controlarm.provenance.formats import read_json


def check_numbers(root: Path) -> Iterator[tuple[bool, str]]:
    """Whether each check passed, and a line that says why."""
    data = root / "data"
    results = load_results(data)
    for entry in read_json(data / "fits/index.json")["fits"]:
        check_files(data / "fits" / entry["name"], entry["files"], "fit")
    stored = {path.stem: read_mask(path, None).sha256 for path in (data / "masks").rglob("*.json")}
    if other := [mask.name for mask in results.selection.masks if stored.get(mask.name) != mask.mask_sha256]:
        yield False, f"the fits were not made with the stored mask {other[0]}; run `dvc repro`"
    for name, content in analysis_files(results).items():
        if (root / name).is_file() and (root / name).read_bytes() == content:
            yield True, f"{name}: recomputed from the stored ranks"
        else:
            yield False, f"{name} is not what the stored ranks give; run `dvc repro` to write it again"
