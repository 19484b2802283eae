"""Run a study's last stages again in a scratch copy, and compare what they report with what is there.

They are the stages that follow the stored ranks or scores, and any other that writes a file for git.
"""

import re
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from controlarm.cli.preflight import MODELS, models_bytes
from controlarm.errors import UserError
from controlarm.provenance.summary import SUMMARY
from controlarm.registry.completeness import ran_to_the_end, values_in
from controlarm.registry.dvc_private import Stage, stage_environment, stages_of
from controlarm.registry.revisions import SCHEDULE, read_workspace
from controlarm.registry.study import CAVEATS, caveats_bytes

# Fitting again gives the same ranks in other times, and no stage reruns for that.
TIMINGS = re.compile(rb'<section id="timings">.*?</section>', re.DOTALL)


def check_finished(study: Path) -> Iterator[tuple[bool | None, str]]:
    """Nothing if the summary comes from a finished run of the present settings."""
    read = read_workspace(study)
    summary = values_in(read, SUMMARY)
    if summary.get("status") == "outdated":
        yield None, "there are no results of the present settings; `dvc repro` makes them"
    elif summary.get("status") in ("unfinished", "crashed"):
        yield False, f"the last run did not get past the stage {summary.get('stage')}; run `dvc repro`"
    elif summary and not ran_to_the_end(read, SUMMARY):
        yield False, f"{SUMMARY} comes from other settings or code than the present ones; run `dvc repro`"
    elif summary and not ran_to_the_end(lambda path: caveats_bytes(study) if path == CAVEATS else read(path), SUMMARY):
        yield False, "the history of runs and locks has changed since the results were labelled; run `dvc repro`"
    elif summary and not ran_to_the_end(lambda path: models_bytes(study) if path == MODELS else read(path), SUMMARY):
        yield False, "a model's folder has changed since the results were made; restore it, or run `dvc repro`"


def check_reported(root: Path, study: Path) -> Iterator[tuple[bool | None, str]]:
    """Whether each reported file passed, or None where this site cannot tell, and a line that says why."""
    stages = []
    for stage in _last_stages(root, study):
        inputs = [path.relative_to(study) for path in stage.inputs if path.is_relative_to(study / "data")]
        # Only DVC reads data/code.
        if missing := [path for path in inputs if not path.is_relative_to("data/code") and not (study / path).exists()]:
            yield None, f"the stage {stage.name} needs {missing[0]}, which this site lacks"
        else:
            stages.append(stage)
    (root / ".dvc/tmp").mkdir(exist_ok=True)
    # A copy in this place shares the site's folder, as those of `dvc exp run --temp` do.
    with tempfile.TemporaryDirectory(prefix="verify-", dir=root / ".dvc/tmp") as scratch:
        copy = Path(scratch) / study.relative_to(root)
        outputs = [output for stage in stages for output in stage.outputs]
        _link(root, Path(scratch), [root / ".git", root / ".dvc", study / SUMMARY, *outputs])
        Path(scratch, ".dvc").mkdir()
        for stage in stages:
            done = subprocess.run(stage.command, shell=True, cwd=copy, env=stage_environment(), capture_output=True)
            if done.returncode:
                cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("Error: ")
                yield False, f"the stage {stage.name} fails: {cause}"
                return
            for output in stage.reported:
                yield from _compare(output.relative_to(study), study, copy)


def storing_stage(own: list[Stage], study: Path) -> Stage:
    """The one that fits or scores."""
    storing = next((stage for stage in own if study / SCHEDULE in stage.outputs), None)
    if not storing:
        raise UserError(f"DVC sees no study in {study}; if .dvcignore names its dvc.yaml, delete that line")
    return storing


def _last_stages(root: Path, study: Path) -> list[Stage]:
    own = stages_of(root, study)
    storing = storing_stage(own, study)
    later = {storing.name}
    for stage in own:
        if later & stage.follows:
            later.add(stage.name)
    again = [stage for stage in own if stage.name not in (storing.name, "record")]
    return [stage for stage in again if stage.outputs and (stage.reported or stage.name in later)]


def _link(folder: Path, copy: Path, left_out: Collection[Path]) -> None:
    """Fill `copy` with links. A folder above anything left out is a real one, so that no write reaches the study."""
    copy.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if any(path in other.parents for other in left_out):
            _link(path, copy / path.name, left_out)
        elif path not in left_out:
            (copy / path.name).symlink_to(path)


def _compare(output: Path, study: Path, copy: Path) -> Iterator[tuple[bool, str]]:
    def contents(base: Path) -> dict[Path, bytes]:
        files = filter(Path.is_file, [base / output, *(base / output).rglob("[!.]*")])
        return {file.relative_to(base): TIMINGS.sub(b"", file.read_bytes()) for file in files}

    found, right = contents(study), contents(copy)
    for name in sorted(found | right):
        if found.get(name) == right.get(name):
            yield True, f"{name}: recomputed from the stored results and the settings"
        else:
            yield False, f"{name} is not what the stored results and the settings give; run `dvc repro`"
