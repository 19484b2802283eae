"""params.yaml of the overlap study."""

from pathlib import Path

from controlarm.settings import Settings, load_settings


class Params(Settings):
    revision: str
    source: str
    profile: str


def load_params(root: Path = Path()) -> Params:
    return load_settings(root / "params.yaml", Params)
