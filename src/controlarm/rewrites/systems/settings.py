"""conf/systems.yaml, and the file of conf/experiment that adds trained systems to it."""

from pathlib import Path

from pydantic import Field, PositiveInt

from controlarm.settings import Settings, load_settings


class PhraseSettings(Settings):
    longest: int = Field(ge=1, le=10)
    least_documents: PositiveInt
    least_precision: float = Field(ge=0, le=1)


class Experiment(Settings):
    phrases: PhraseSettings


def load_experiment(name: str, folder: Path = Path()) -> Experiment:
    return load_settings(folder / "conf/systems.yaml", Experiment)
