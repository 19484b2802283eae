"""Run a schedule, and write its fits and their manifests."""

import shutil
from dataclasses import replace
from pathlib import Path

from controlarm.fits.checks import SELF_CHECK, self_checks
from controlarm.fits.run import Ran, run_fits
from controlarm.fits.seen import MAIN_STUDY, Data, Topic, note_run
from controlarm.fits.stored import FORMAT_VERSION, OWN_ARRAYS
from controlarm.jobs.store import read_stored
from controlarm.masks.selection import check_files
from controlarm.provenance.formats import read_json, write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.registry.attempts import record_run
from controlarm.registry.carried import carried_folder
from controlarm.sources.settings import Source
from controlarm.studies.overlap.profile import Profile
from controlarm.studies.overlap.schedule import Schedule

DATA = Path("data")
TOPICS = [[MAIN_STUDY]]  # any run but a pilot shows a targeted arm beside its control


def topics_of(profile: Profile) -> list[Topic]:
    return [] if profile.purpose == "pilot" else TOPICS


def run_schedule(schedule: Schedule, source: Source, profile: str, attempt: int) -> None:
    """Fill data/fits and data/records."""
    tasks = dict(schedule.tasks)
    if schedule.profile.purpose == "pilot":
        firsts = {task.method.name: name for name, task in reversed(tasks.items())}
        tasks |= {SELF_CHECK + name: replace(tasks[name], self_check=True) for name in reversed(firsts.values())}
    for role, path in OWN_ARRAYS.items():
        check_files(path.parent, {path.name: schedule.caches[role]["rows_sha256"]}, "embeddings")
    outcomes = note_run(Data.of(Path(), source, schedule.selection), MAIN_STUDY, profile, topics_of(schedule.profile))
    tags = {"source": source.name, "profile": profile, "data": source.model_dump(mode="json", exclude_defaults=True)}
    ran = run_fits(tasks, DATA / "fits", tags, attempt, lambda outcomes: self_checks(tasks, outcomes))
    _write_manifests(schedule, source, ran)
    record_run(Path(), outcomes, ran.failures, attempt)


def _write_manifests(schedule: Schedule, source: Source, ran: Ran) -> None:
    (DATA / "records").mkdir(exist_ok=True)
    if (carried := carried_folder("records")) and not any(outcome.key for outcome in ran.outcomes.values()):
        shutil.copytree(carried, DATA / "records", dirs_exist_ok=True)
        return
    pinned = {file.path: file.sha256 for file in source.metadata.values()}
    common = {
        "format_version": FORMAT_VERSION,
        "sources_sha256": pinned or {path.name: sha256_file(path) for path in sorted((DATA / "raw").iterdir())},
        "caches": schedule.caches,
        "row_identity_sha256": schedule.selection.row_identity_sha256,
    }
    masks = {mask.name: mask.mask_sha256 for mask in schedule.selection.masks}
    for name, entry in ran.entries.items():
        if folder := ran.outcomes[name].folder:
            stored = read_stored(folder)
            own = {
                "mask_sha256": masks[entry["labels"]["mask"]],
                "method_code": schedule.tasks[name].method.code,
                "finished": stored.finished,
                "seconds": read_json(folder / "seconds.json"),
                "execution": stored.execution,
            }
            write_json(DATA / "records" / f"{name}.json", common | entry | own | stored.tags)
