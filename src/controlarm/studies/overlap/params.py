"""params.yaml of the overlap study."""

from pathlib import Path

from controlarm.settings import Settings, load_settings


class Params(Settings):
    source: str
    profile: str
    revision: str | None = None  # in studies made by 0.1.0, and not read


def load_params(root: Path = Path()) -> Params:
    return load_settings(root / "params.yaml", Params)
