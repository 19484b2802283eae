"""The methods that a profile names. Nothing here imports a method, so it is quick."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from controlarm.errors import UserError
from controlarm.provenance.code import code_files
from controlarm.settings import Distinct, Settings, parse_settings, read_yaml

PAPER = "paper"
OPTIONAL_KEYS = "fresh_masks", "secondary"  # they decide which fits run, and DVC has no optional parameters


class Choice(Settings):
    """The part of a profile that every study with fits has. The first of `methods` is the primary one."""

    methods: Distinct[Annotated[str, StringConstraints(pattern=r"^[A-Za-z][\w-]*$")]] = Field([PAPER], min_length=1)
    aligner: dict[str, Any] = {}  # the settings of the paper's method
    method_settings: dict[str, dict[str, Any]] = {}

    @model_validator(mode="after")
    def _set_named_methods(self) -> Self:
        if PAPER in self.method_settings:
            raise ValueError(f"the settings of {PAPER} belong under aligner")
        if unnamed := sorted(self.method_settings.keys() - self.methods):
            raise ValueError(f"method_settings has {unnamed[0]}, which methods does not list")
        return self

    def settings_by_method(self) -> dict[str, dict[str, Any]]:
        return {name: self.aligner if name == PAPER else self.method_settings.get(name, {}) for name in self.methods}

    def other_settings(self, *left_out: str) -> dict[str, Any]:
        return self.model_dump(exclude={*Choice.model_fields, *left_out})


class OneChoice(Choice):
    """For a study that varies something else."""

    methods: Distinct[str] = Field([PAPER], min_length=1, max_length=1)


def module_of(name: str, root: Path) -> str:
    """A study's own file comes first, so that a method which a later release builds in cannot take its place."""
    folders = {"methods": root / "methods", "controlarm.fits.methods": Path(__file__).with_name("methods")}
    modules = {
        path.stem: f"{package}.{path.stem}"
        for package, folder in reversed(folders.items())
        for path in sorted(folder.glob("[!_.]*.py"))
    }
    if name not in modules:
        raise UserError(f"there is no method {name!r}; add methods/{name}.py, or choose from: {', '.join(modules)}")
    return modules[name]


def methods_in_use(study: Path, root: Path) -> dict[str, Any]:
    """Their settings and code, for DVC. Where params.yaml leaves the profile open, every profile counts."""
    profiles = {path.stem: path for path in sorted(study.glob("conf/profile/*.yaml"))}
    chosen = str(read_yaml(study / "params.yaml").get("profile"))
    used = {}
    for path in [profiles[chosen]] if chosen in profiles else profiles.values():
        values = read_yaml(path)
        own = {key: values[key] for key in Choice.model_fields if key in values} if isinstance(values, dict) else values
        used[path.stem] = [
            {"name": name, "settings": settings, "code": code_files(root, module_of(name, root))}
            for name, settings in parse_settings(own, Choice, path).settings_by_method().items()
        ]
        used[path.stem] += [{key: values[key]} for key in OPTIONAL_KEYS if key in values]
    return used
