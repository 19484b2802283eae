"""conf/systems.yaml, under the chosen files of conf/experiment and conf/budget."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from controlarm.embeddings.encoders import Encoder, TextInput
from controlarm.errors import UserError
from controlarm.settings import Distinct, Settings, named_file, parse_settings, read_yaml
from controlarm.studies.rewrites.models.architecture import Architecture
from controlarm.studies.rewrites.systems.runs import RESERVED
from controlarm.training.recipe import Recipe
from controlarm.training.shape import Shape

Part = Literal["copy", "style", "adversary", "factual", "contrastive"]
PARTS: dict[str, tuple[Part, ...]] = {
    "M1": (),
    "M2": ("copy",),
    "M3": ("copy", "style", "adversary", "factual", "contrastive"),
    "B2": (),
    "editor": (),
}
MODELS = {
    "M1": "A Transformer trained from scratch",
    "M2": "A Transformer trained from scratch that can copy from the rewrite",
    "M3": "A copying Transformer with further losses for style, facts and the rewrite's variant",
    "B2": "A pretrained sequence-to-sequence model",
    "editor": "A model that keeps each word unless it expects a learned substitution to help",
}
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$", max_length=64)]


class PhraseSettings(Settings):
    longest: int = Field(ge=1, le=10)
    least_documents: PositiveInt
    least_precision: float = Field(ge=0, le=1)


class Pretrained(Settings):
    name: str
    revision: str | None = None
    prompt: str = Field(pattern=r"\{rewrite\}")
    learning_rate: PositiveFloat


class Editor(Settings):
    """The editing model trains only a small network, and so has a recipe of its own. Its tokens are possible edits."""

    encoder: Encoder = Encoder(
        name="editor",
        model="sentence-transformers/all-MiniLM-L6-v2",
        revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        pooling="mean",
        text=TextInput(max_tokens=512),
    )
    recipe: Recipe = Recipe(600, 20, 0.005, batch_tokens=768, validate_every=50, patience=6)


class LossWeights(Settings):
    style: NonNegativeFloat
    adversary: NonNegativeFloat
    factual: NonNegativeFloat
    contrastive: NonNegativeFloat


class Canaries(Settings):
    count: int = Field(ge=1, le=1_000)
    repeats: int = Field(ge=1, le=1_000)


class Budget(Settings):
    """What all systems of an experiment share, so that they are compared at matched data and steps."""

    size: str
    vocabulary: PositiveInt
    most_tokens: PositiveInt
    smoothing: float = Field(ge=0, lt=1)
    recipe: Recipe
    copy_first: float = Field(0.25, ge=0, lt=1)


class System(Settings):
    """An entry of an experiment. B2 is prompted unless it is `tuned`."""

    model: Literal["M1", "M2", "M3", "B2", "editor"]
    size: str | None = None
    without: list[Part] = []
    prefix: bool = False
    tuned: bool = False
    share: float = Field(1.0, gt=0, le=1)
    without_variant: bool = False
    overtrain: bool = False

    @model_validator(mode="after")
    def _mean_something(self) -> Self:
        if absent := set(self.without) - set(PARTS[self.model]):
            raise ValueError(f"{self.model} has no {' or '.join(sorted(absent))} to switch off")
        if ((self.size or self.prefix) and not self.from_scratch) or (self.tuned and self.model != "B2"):
            raise ValueError("`size` and `prefix` are for M1 to M3, and `tuned` is for B2")
        if not self.trains and (self.share < 1 or self.without_variant or self.overtrain):
            raise ValueError("a prompted B2 has no training data; set `tuned: true`")
        return self

    @property
    def from_scratch(self) -> bool:
        return self.model not in ("B2", "editor")

    @property
    def trains(self) -> bool:
        return self.model != "B2" or self.tuned


class Blueprint(System):
    """A system with all the shared settings that it uses, and none that it does not."""

    budget: Budget
    shape: Shape | None
    weights: dict[str, float]
    pretrained: Pretrained | None
    editor: Editor | None

    def architecture(self) -> Architecture:
        assert self.shape
        parts: dict[str, Any] = {
            part: self.weights.get(part, True) for part in PARTS[self.model] if part not in self.without
        }
        return Architecture(self.shape, self.budget.vocabulary, self.budget.smoothing, **parts, follow="copy" in parts)

    def recipe(self) -> Recipe:
        shared = self.editor.recipe if self.editor else self.budget.recipe
        return replace(shared, learning_rate=self.pretrained.learning_rate) if self.pretrained else shared

    def description(self) -> str:
        notes = {
            MODELS[self.model]: True,
            f"at size {self.size}": self.size,
            self.pretrained.name if self.pretrained else "": self.pretrained,
            f"reading with {self.editor and self.editor.encoder.model}": self.editor,
            "fine-tuned" if self.tuned else "prompted": self.pretrained,
            f"without {', '.join(self.without)}": self.without,
            "with a metadata prefix": self.prefix,
            f"on {self.share:.0%} of the pairs": self.share < 1,
            "without the held-out variant": self.without_variant,
            "overtrained on purpose": self.overtrain,
        }
        return ", ".join(note for note, holds in notes.items() if holds)


class Experiment(Settings):
    """The other trained systems are also compared with the `reference`."""

    phrases: PhraseSettings
    seeds: Distinct[NonNegativeInt] = Field(min_length=1)
    sizes: dict[str, Shape]
    weights: LossWeights
    pretrained: Pretrained
    editor: Editor = Editor()
    canaries: Canaries
    budget: Budget
    systems: dict[Name, System] = {}
    reference: str | None = None

    @model_validator(mode="after")
    def _be_consistent(self) -> Self:
        if taken := self.systems.keys() & RESERVED:
            raise ValueError(f"{min(taken)} is a name of the study's own; choose another")
        if unknown := {system.size or self.budget.size for system in self.systems.values()} - self.sizes.keys():
            raise ValueError(f"there is no size {min(unknown)}; choose from: {', '.join(self.sizes)}")
        if self.reference not in (None, *self.systems):
            raise ValueError(f"the reference {self.reference} is none of the experiment's systems")
        return self

    def blueprints(self) -> dict[str, Blueprint]:
        blueprints = {}
        for name, system in self.systems.items():
            size = (system.size or self.budget.size) if system.from_scratch else None
            own: dict[str, Any] = system.model_dump() | {"size": size}
            parts: set[str] = {part for part in PARTS[system.model] if part not in system.without}
            blueprints[name] = Blueprint(
                **own,
                budget=self.budget,
                shape=self.sizes[size] if size else None,
                weights=self.weights.model_dump(include=parts),
                pretrained=self.pretrained if system.model == "B2" else None,
                editor=self.editor if system.model == "editor" else None,
            )
        return blueprints


def load_experiment(name: str, budget: str, folder: Path = Path()) -> Experiment:
    """The experiment's file may change any setting of the other two."""
    paths = (
        folder / "conf/systems.yaml",
        named_file(folder / "conf/budget", budget),
        named_file(folder / "conf/experiment", name),
    )
    shared, spending, own = (read_yaml(path) or {} for path in paths)
    if not isinstance(shared, dict) or not isinstance(own, dict):
        raise UserError(f"{paths[0]} and {paths[2]} must hold settings, as `name: value`")
    return parse_settings(_merged(shared | {"budget": spending}, own), Experiment, " or ".join(map(str, paths)))


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
