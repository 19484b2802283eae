"""Recompute every reported number from the stored ranks."""

import re
from collections.abc import Iterator
from pathlib import Path

from controlarm.analysis.files import analysis_files
from controlarm.analysis.study import analyse
from controlarm.masks.mask import read_mask
from controlarm.overlap.profile import load_profile
from controlarm.overlap.registration import standing_of
from controlarm.overlap.results import load_results, load_seconds
from controlarm.overlap.schedule import load_schedule
from controlarm.overlap.selection import check_files
from controlarm.provenance.formats import json_bytes, read_json
from controlarm.report.overlap import overlap_report
from controlarm.sources.settings import load_source

# Fitting again gives the same ranks in other times, and no stage reruns for that.
TIMINGS = re.compile(rb'<section id="timings">.*?</section>', re.DOTALL)


def check_numbers(root: Path) -> Iterator[tuple[bool, str]]:
    """Whether each check passed, and a line that says why."""
    data = root / "data"
    results = load_results(data)
    for entry in read_json(data / "fits/index.json")["fits"]:
        check_files(data / "fits" / entry["name"], entry["files"], "fit")
    stored = {path.stem: read_mask(path, None).sha256 for path in (data / "masks").rglob("*.json")}
    if other := [mask.name for mask in results.selection.masks if stored.get(mask.name) != mask.mask_sha256]:
        yield False, f"the fits were not made with the stored mask {other[0]}; run `dvc repro`"

    files = analysis_files(results)
    report = overlap_report(analyse(results), load_seconds(data, results.fits))
    files["plots/report.html"] = TIMINGS.sub(b"", report.encode())
    if (data / "embeddings").exists():  # the plan names the caches, which are not pushed
        source, profile = results.plan["source"], results.plan["profile"]
        schedule = load_schedule(data, load_profile(profile, root))
        files["data/plan.json"] = json_bytes(standing_of(schedule, load_source(source, root), profile, root))
    tables = (path.relative_to(root).as_posix() for path in sorted(root.glob("metrics/tables/[!.]*")))
    for name in dict.fromkeys([*files, *tables]):
        if (root / name).is_file() and TIMINGS.sub(b"", (root / name).read_bytes()) == files.get(name):
            yield True, f"{name}: recomputed from the stored ranks and settings"
        else:
            yield False, f"{name} is not what the stored ranks give; run `dvc repro` to write it again"
