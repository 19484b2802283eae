"""Whether an experiment's metrics come from its own settings. One that ran only some stages keeps older metrics."""

import hashlib
from collections.abc import Callable
from typing import Any

import yaml


def ran_to_the_end(read: Callable[[str], bytes | None]) -> bool:
    """Whether every stage in dvc.lock last ran on the outputs, settings files and parameters that are there now."""
    stages = yaml.safe_load(read("dvc.lock") or "stages: {}")["stages"]
    pipeline = yaml.safe_load(read("dvc.yaml") or "stages: {}")["stages"]
    if not stages or set(pipeline) - {name.partition("@")[0] for name in stages}:
        return False
    outputs = {output["path"]: output["md5"] for stage in stages.values() for output in stage.get("outs", [])}

    def is_current(dependency: dict[str, Any]) -> bool:
        path = dependency["path"]
        if path.endswith(".yaml"):
            return bool(dependency["md5"] == hashlib.md5(read(path) or b"").hexdigest())
        return bool(dependency["md5"] == outputs.get(path, dependency["md5"]))

    return all(is_current(dependency) for stage in stages.values() for dependency in stage.get("deps", [])) and all(
        values.items() <= yaml.safe_load(read(path) or "{}").items()
        for stage in stages.values()
        for path, values in stage.get("params", {}).items()
    )
