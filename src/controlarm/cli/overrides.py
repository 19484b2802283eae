"""The -S options of `controlarm run`, tried on a copy of the settings so that a slip changes no file."""

import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from controlarm.errors import UserError
from controlarm.fits.method import load_methods
from controlarm.registry.dvc_private import set_parameter
from controlarm.registry.revisions import read_workspace, settings_of
from controlarm.settings import named_file
from controlarm.sources.settings import load_source
from controlarm.studies.overlap.params import Params, load_params
from controlarm.studies.overlap.profile import Profile, load_profile


def checked_overrides(root: Path, overrides: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Each override as DVC's FILE:KEY=VALUE, and the settings that they give."""
    with TemporaryDirectory() as copy, chdir(copy):
        for name in "params.yaml", "dvc.yaml":
            shutil.copy(root / name, copy)
        shutil.copytree(root / "conf", "conf")
        # These come first, since they choose the profile.
        of_params = [each for each in overrides if not _is_of_profile(each)]
        resolved = [_apply(*_file_and_change(each)) for each in of_params]
        params = load_params()
        profile = named_file(Path("conf/profile"), params.profile).as_posix()
        resolved += [_apply(profile, each) for each in overrides if _is_of_profile(each)]
        load_methods(load_profile(params.profile), root)
        load_source(params.source)
        return resolved, settings_of(read_workspace(Path()))


def _is_of_profile(override: str) -> bool:
    key, equals, _ = override.partition("=")
    return bool(equals) and key.partition(".")[0] in Profile.model_fields


def _file_and_change(override: str) -> tuple[str, str]:
    key, equals, value = override.partition("=")
    file, _, name = key.rpartition(":")
    if not equals or not (file or name in Params.model_fields):
        keys = ", ".join([*Params.model_fields, *Profile.model_fields])
        raise UserError(f"-S {key} is not KEY=VALUE for a setting; the keys are {keys}")
    if file and Path(file).resolve() not in Path.cwd().rglob("*.yaml"):
        raise UserError(f"-S {key} names no settings file; give params.yaml or a file of conf/, from the study's root")
    return file or "params.yaml", f"{name}={value}"


def _apply(file: str, change: str) -> str:
    set_parameter(file, change)
    return f"{file}:{change}"
