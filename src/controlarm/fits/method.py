"""A method is what gets fitted under each mask: one Python file, built in or in the study's methods/ folder.

It defines `fit`, and either `embed` or `score`. docs/methods.md has examples.
"""

import importlib
import inspect
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from pydantic import create_model

from controlarm.errors import UserError
from controlarm.fits.choice import PAPER, Choice, module_of
from controlarm.provenance.code import code_files, locked_code
from controlarm.settings import Settings, parse_settings

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Training:
    """The read-only rows that a mask keeps: two unpaired sides, or a labelled set's items `x` and labels `y`.

    `pairs` [n, 2] are the rows of x and of y that the study lets a method know to be partners; by default, none.
    What a method puts in `notes` is stored with the fit, as JSON. `shared` lasts while a worker's fits have the same
    `x`, for work that they can share with no change to their results.
    """

    x: "NDArray[Any]"
    y: "NDArray[Any]"
    seed: int
    device: str = "cpu"
    notes: dict[str, Any] = field(default_factory=dict)
    shared: dict[Any, Any] = field(default_factory=dict)
    pairs: "NDArray[Any] | None" = None


@dataclass(frozen=True)
class Traits:
    """What a method's optional `traits(x_rows, y_rows, **settings)` says of one fit; it refuses an impossible one.

    A `reduced` fit is too rough to show an effect. One that `repeats` gives the same bytes again. Fits of equal
    `result` count as the same result, whatever their other settings.
    """

    reduced: bool = False
    repeats: bool = True
    result: Any = None


class MethodFile(Protocol):
    """With `score` it sets `HIGHER_IS_BETTER`. It may also name `METRIC`, `CHANCE` and `MODEL_FILE`."""

    def fit(self, train: Training, **settings: Any) -> Any:
        """The model. It is stored if it is a dict of arrays, which a method with `embed` must return."""

    def embed(self, model: Any, x: "NDArray[Any]", y: "NDArray[Any]", device: str) -> tuple[Any, Any]:
        """The rows of x and of y in one space, where the larger inner product is the better match."""

    def score(self, model: Any, x: "NDArray[Any]", y: "NDArray[Any]", device: str) -> Any:
        """One number for each test item of x, whose labels are y."""


@dataclass(frozen=True)
class Method:
    """A method with all its settings. `code` has the SHA-256 of its file and of what that imports."""

    name: str
    module: str
    settings: dict[str, Any]
    code: dict[str, str] = field(repr=False)

    @property
    def file(self) -> MethodFile:
        return importlib.import_module(self.module)

    def frozen(self, folder: Path) -> dict[str, Any]:
        """What a registered plan holds of it."""
        return {"settings": self.settings, "code": locked_code(folder, self.module)}

    def metric(self) -> tuple[str, bool, float | None]:
        """Its name, whether higher is better, and the score of chance if that is known."""
        file: Any = self.file
        if hasattr(file, "embed"):
            return "FOSCTTM", False, 0.5
        if callable(getattr(file, "metric", None)):  # it depends on the settings
            return cast(tuple[str, bool, float | None], file.metric(**self.settings))
        if not isinstance(getattr(file, "HIGHER_IS_BETTER", None), bool):
            raise UserError(f"the method {self.name} must set HIGHER_IS_BETTER to True or False, for its scores")
        return getattr(file, "METRIC", "score"), file.HIGHER_IS_BETTER, getattr(file, "CHANCE", None)

    def traits(self, x_rows: int, y_rows: int) -> Traits:
        describe = getattr(self.file, "traits", None)
        return describe(x_rows, y_rows, **self.settings) if describe else Traits()


def load_method(name: str, settings: dict[str, Any], root: Path) -> Method:
    """The settings are the keyword arguments of the file's `fit`, checked against their annotations."""
    module = module_of(name, root)
    if str(root) not in sys.path:
        sys.path.append(str(root))
    try:
        file = importlib.import_module(module)
    except Exception as error:
        raise UserError(f"the method {name} cannot be imported ({type(error).__name__}: {error}); mend it") from error
    if not hasattr(file, "fit") or hasattr(file, "embed") == hasattr(file, "score"):
        raise UserError(f"the method {name} must define `fit`, and either `embed` or `score`; see methods/README.md")
    fields: dict[str, Any] = {
        each.name: (
            Any if each.annotation is each.empty else each.annotation,
            ... if each.default is each.empty else each.default,
        )
        for each in [*inspect.signature(file.fit, eval_str=True).parameters.values()][1:]
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }
    # Nested under its key in the profile, so that a message names the setting as the user wrote it.
    key = "aligner" if name == PAPER else f"method_settings.{name}"
    nested: dict[str, Any] = {key: (create_model(name, __base__=Settings, **fields), ...)}
    checked = parse_settings({key: settings}, create_model("Profile", __base__=Settings, **nested), "the profile")
    return Method(name, module, checked.model_dump(mode="json")[key], code_files(root, module))


def load_methods(choice: Choice, root: Path, needs: str = "embed") -> list[Method]:
    """The primary one first. `needs` is the function that the study evaluates with."""
    methods = [load_method(name, settings, root) for name, settings in choice.settings_by_method().items()]
    if unfit := [method.name for method in methods if not hasattr(method.file, needs)]:
        raise UserError(f"this study needs a method that defines `{needs}`, and {unfit[0]} does not; choose another")
    for method in methods:
        method.metric()
    return methods
