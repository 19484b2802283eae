"""An encoder, as an entry of conf/encoders.yaml describes it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from controlarm.errors import UserError
from controlarm.settings import Settings, parse_settings, read_yaml

ENCODERS_FILE = "conf/encoders.yaml"


class ImageInput(Settings):
    """Resize straight to `size` x `size`; or scale to `shorter_side`, and cut that square from the centre."""

    size: int = Field(ge=8, le=4096)
    shorter_side: int | None = Field(default=None, le=4096)
    resample: Literal["bilinear", "bicubic"]
    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]

    @model_validator(mode="after")
    def _hold_the_crop(self) -> Self:
        if self.shorter_side is not None and self.shorter_side < self.size:
            raise ValueError("shorter_side must be at least size")
        return self


class TextInput(Settings):
    """`prefix` goes before each text, and what follows the first `max_tokens` tokens is dropped."""

    max_tokens: int = Field(ge=4)
    prefix: str = ""


class Encoder(Settings):
    """`model` is a Hugging Face name, or a folder if it starts with `.` or is absolute."""

    name: str = ""
    model: str = Field(min_length=1)
    revision: str | None = None
    pooling: Literal["mean", "first", "last", "pooler"]
    image: ImageInput | None = None
    text: TextInput | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @model_validator(mode="after")
    def _take_one_input(self) -> Self:
        if (self.image is None) == (self.text is None):
            raise ValueError("give either `image` or `text`, with its preprocessing")
        return self

    @property
    def local(self) -> bool:
        return self.model.startswith(".") or Path(self.model).is_absolute()


def load_encoder(name: str, root: Path = Path()) -> Encoder:
    path = root / ENCODERS_FILE
    entries = read_yaml(path)
    entries = {str(key): entry for key, entry in entries.items()} if isinstance(entries, dict) else {}
    if name not in entries:
        raise UserError(f"{path} has no encoder named {name!r}; add it, or choose from: {', '.join(entries) or 'none'}")
    return parse_settings(entries[name], Encoder, f"{path}, {name}").model_copy(update={"name": name})
