"""What every run checks first, since DVC sees neither users' files nor a setting that no stage reads."""

import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.provenance.formats import json_bytes
from controlarm.provenance.git import ask_git
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.pins import Place, until_touched
from controlarm.provenance.site import lasting_folder, project_root, site_folder
from controlarm.registry.completeness import values_in
from controlarm.registry.plan import flatten
from controlarm.registry.revisions import read_workspace, settings_of
from controlarm.settings import parse_settings

MODELS = "data/code/models.json"


def check_keys(study: Path) -> None:
    read = read_workspace(study)
    params, pipeline = values_in(read, "params.yaml"), values_in(read, "dvc.yaml")
    used = {"revision", *re.findall(r"\$\{\s*([\w-]+)", str(pipeline))}
    for stage in pipeline.get("stages", {}).values():
        for entry in stage.get("do", stage).get("params", []):
            keys = [entry] if isinstance(entry, str) else entry.get("params.yaml", []) or []
            used |= set(params) if entry == {"params.yaml": None} else {key.partition(".")[0] for key in keys}
    for key in params.keys() - used:
        files = [f"conf/profile/{params.get('profile')}.yaml", *map(str, sorted(study.glob("conf/*.yaml")))]
        file = next((file for file in files if key in values_in(read, file)), "conf/FILE.yaml")
        inner = f".{next(iter(params[key]))}" if isinstance(params[key], dict) and params[key] else ""
        raise UserError(
            f"no stage reads {key} from params.yaml, so it would change nothing; delete it there. "
            f"To change a setting of another file, name the file: `dvc exp run -S {file}:{key}{inner}=VALUE`"
        )


def check_pinned_files(study: Path) -> None:
    """Stop if a file or folder that the study's settings pin has changed at this site."""
    root, settings = project_root(study), settings_of(read_workspace(study))
    source, data, conf = str(settings.get("source")), settings["data"], settings["conf"]
    if "metadata" in data:
        place = Place(root, "source", source, f"controlarm source add {source} FOLDER")
        place.require_unchanged(data, partial(_check_source, root, source))
    if sha256 := conf.get("corpus", {}).get("sha256"):
        name = str(settings["corpus"])
        _check_file(Place(root, "corpus", name, f"controlarm corpus add {name} FILE"), sha256)
    for pin in (pin for pins in _part(data, "sets").values() for pin in pins):
        place = Place(root, "set", pin["sha256"], f"controlarm leakage add {source} TRAIN TEST", source)
        place.require_unchanged(pin["sha256"], partial(_check_set, place))
    for pin in (pins[-1] for pins in conf.get("imported", {}).values()):
        _check_file(Place(root, "set", pin["sha256"], "controlarm leakage import FILE"), pin["sha256"])
    tables = {("source", source): data.get("files")}
    for kind, by_source in conf.get("attached", {}).items():
        tables |= {(kind, name): pins for name, pins in _part(by_source, source).items()}
    for (kind, name), pins in tables.items():
        hashes = [pin["sha256"] for pin in pins if "sha256" in pin] if isinstance(pins, list) else []
        command = f"controlarm rewrites add {kind} {name} PATH"
        for sha256 in hashes:
            place = Place(root, "table", sha256, command)
            place.require_unchanged(sha256, partial(_check_table, place))
        Place(root, "tables", sha256_json(hashes), command).require_unchanged(hashes, partial(_tables_in, kind))
    in_use = json.dumps(settings | {"conf": conf | {"encoders": None}})
    for name, encoder in conf.get("encoders", {}).items():
        folder = site_folder(root).parent / str(_part(encoder).get("model"))
        is_local = json.dumps(name) in in_use and (folder / "config.json").exists()
        if is_local and until_touched(root, folder, _revision) != encoder.get("revision"):
            _check_model(name, encoder)


def models_bytes(study: Path) -> bytes:
    """The file MODELS: a hash of each model's folder that the settings name, so that a stage can depend on its files.

    The entries of conf/encoders.yaml are pinned instead.
    """
    root, conf = project_root(study), settings_of(read_workspace(study))["conf"] | {"encoders": None}
    names = sorted({value for value in flatten(conf).values() if value and isinstance(value, str)})
    folders = map(lasting_folder(study).joinpath, names)
    # Path.is_file would raise for a prompt that is too long to be a path.
    models = [folder for folder in folders if os.path.isfile(folder / "config.json")]  # noqa: PTH113
    return json_bytes([until_touched(root, folder, _revision) for folder in models])


def untracked_note(root: Path) -> str:
    """For an error in one of DVC's copies of a study, which hold only what git tracks."""
    home = site_folder(root).parent
    listed = home != root and ask_git(home, "ls-files", "--others", "--exclude-standard", "-z", ":!revisions")
    absent = [name for name in (listed or b"").decode().split("\0") if name and not (root / name).exists()]
    absent = [name for name in absent if {"conf", "methods", "registration", "stages"} & set(Path(name).parts)]
    return f". This run is in a copy that lacks the untracked {', '.join(absent[:5])}; run `git add`" * bool(absent)


def _part(values: Any, key: str | None = None) -> dict[str, Any]:
    """A file of the wrong form is left to the stage that reads it, which can say what is wrong."""
    values = values.get(key) if key and isinstance(values, dict) else values
    return values if isinstance(values, dict) else {}


def _check_file(place: Place, sha256: str) -> None:
    place.require_unchanged(sha256, lambda _: [place.locate(sha256).name])


def _check_source(root: Path, name: str, folder: Path) -> set[str]:
    from controlarm.sources.add import check_folder, found_files
    from controlarm.sources.settings import load_source

    check_folder(source := load_source(name, root), folder)
    return found_files(source, folder)


def _check_set(place: Place, _: Path) -> list[str]:
    from controlarm.studies.leakage.sets import sha256_set

    return [place.locate(place.name, digest=sha256_set).name]


def _check_table(place: Place, _: Path) -> list[str]:
    from controlarm.studies.rewrites.pins import digest

    return [place.locate(place.name, digest=partial(digest, place.root, place.name)).name]


def _revision(folder: Path) -> str:
    from controlarm.embeddings.revisions import folder_revision

    return folder_revision(folder)


def _check_model(name: str, entry: Any) -> None:
    from controlarm.embeddings.encoders import Encoder
    from controlarm.embeddings.revisions import check_revision

    check_revision(parse_settings(entry | {"name": name}, Encoder, name))


def _tables_in(kind: str, path: Path) -> list[str]:
    from controlarm.studies.rewrites.pins import files_of

    return [file.name for file in files_of(path, kind)]
