"""params.yaml of the rewrites study."""

from pathlib import Path

from controlarm.settings import Settings, load_settings


class Params(Settings):
    source: str
    experiment: str
    budget: str
    encoder: str


def load_params(folder: Path = Path()) -> Params:
    return load_settings(folder / "params.yaml", Params)
