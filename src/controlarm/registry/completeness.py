"""Whether results come from the present settings. A run of only some stages leaves older ones in place."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import PurePosixPath
from typing import Any

import yaml

Read = Callable[[str], bytes | None]


def values_in(read: Read, path: str) -> dict[str, Any]:
    """Nothing for a file that is missing or broken, since a run that crashed on this very file is still recorded."""
    with suppress(yaml.YAMLError):
        if isinstance(values := yaml.load(read(path) or "", getattr(yaml, "CSafeLoader", yaml.SafeLoader)), dict):
            return values
    return {}


def ran_to_the_end(read: Read, output: str | None = None) -> bool:
    """Whether each stage, or each that leads to `output`, last ran on the outputs, code and settings that are there."""
    pipeline = values_in(read, "dvc.yaml").get("stages", {})
    locked = values_in(read, "dvc.lock").get("stages", {})
    stages = [stage for name, stage in locked.items() if name.partition("@")[0] in pipeline]
    outputs = {each["path"]: each.get("md5") for stage in stages for each in stage.get("outs", [])}
    if not (output in outputs if output else stages and set(pipeline) <= {name.partition("@")[0] for name in locked}):
        return False
    stages = leading_to(output, stages) if output else stages

    def is_current(path: str, md5: str) -> bool:
        if path.endswith(".yaml") or (path.startswith("data/code/") and read(path) is not None):
            return md5 == hashlib.md5(read(path) or b"").hexdigest()
        return bool(md5 == outputs.get(path, md5))

    def is_set(path: str, key: str, value: object) -> bool:
        found = reduce(lambda part, name: isinstance(part, dict) and part.get(name), key.split("."), files[path])
        return bool(_plain(found) == _plain(value))

    parameters = [item for stage in stages for item in stage.get("params", {}).items()]
    files: dict[str, Any] = {path: values_in(read, path) for path in dict(parameters)}
    return all(is_current(each["path"], each.get("md5")) for stage in stages for each in stage.get("deps", [])) and all(
        is_set(path, key, value) for path, values in parameters for key, value in values.items()
    )


def leading_to(output: str, stages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The entries of dvc.lock on which `output` depends."""
    found, needed = [], [PurePosixPath(output)]
    for path in needed:
        for stage in stages:
            made = (PurePosixPath(each["path"]) for each in stage.get("outs", []))
            if stage not in found and any(path.is_relative_to(each) or each.is_relative_to(path) for each in made):
                found.append(stage)
                needed += [PurePosixPath(each["path"]) for each in stage.get("deps", [])]
    return found


def _plain(value: Any) -> Any:
    """DVC reads 1e-3 as a number, and PyYAML as text."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    with suppress(TypeError, ValueError):
        return repr(float(value))
    return value
