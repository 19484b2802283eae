"""Settings files: YAML in, checked and frozen models out."""

import difflib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, RootModel, ValidationError

from controlarm.errors import UserError

Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")


class Settings(BaseModel):
    """Base of every settings model. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def _distinct(values: list[object]) -> list[object]:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


Distinct = Annotated[list[Item], AfterValidator(_distinct)]


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would silently keep the last of two equal keys."""
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value}; keep one")
            keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def parse_settings(values: Any, model: type[Model], origin: object) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                near = difflib.get_close_matches(str(fault["loc"][-1]), _keys_of(model), n=1)
                faults.append(f"{key} is not a setting" + (f" (did you mean {near[0]}?)" if near else ""))
            elif fault["type"] in ("model_type", "dataclass_type", "dict_type"):
                faults.append(f"{key or 'the file'} must hold KEY: VALUE lines, and is empty or of another form")
            else:
                faults.append((key and f"{key}: ") + fault["msg"].removeprefix("Value error, "))
        raise UserError(f"{origin}: {'; '.join(faults)}") from error


def load_settings(path: Path, model: type[Model]) -> Model:
    return parse_settings(read_yaml(path), model, path)


def named_file(folder: Path, name: str) -> Path:
    """The settings file NAME.yaml of a folder such as conf/source."""
    path = folder / f"{name}.yaml"
    if not path.is_file():
        known = ", ".join(sorted(file.stem for file in folder.glob("*.yaml"))) or "none"
        raise UserError(f"there is no {folder.name} named {name!r} in {folder}; choose from: {known}")
    return path


def check_named_files(root: Path) -> None:
    """Refuse a misspelt name in this study's params.yaml first: DVC would only report some missing dependency."""
    for key, name in load_settings(Path("params.yaml"), RootModel[dict[str, Any]]).root.items():
        folder = next((base / "conf" / key for base in (Path(), root) if (base / "conf" / key).is_dir()), None)
        if folder and name != "auto":
            named_file(folder, name)


def _keys_of(model: type[BaseModel]) -> list[str]:
    schema = model.model_json_schema()
    return [key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", {})]
