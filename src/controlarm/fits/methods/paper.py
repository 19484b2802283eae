"""The paper's aligner, Wasserstein Procrustes."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from controlarm.errors import UserError
from controlarm.fits.method import Training, Traits

MODEL_FILE = "map.npz"
PILOT_EFFORT = {"restarts": 3, "batch_size": 512, "iterations": 10}


def fit(
    train: Training,
    clusters: Annotated[int, Field(ge=2)] = 30,
    restarts: PositiveInt = 30,
    batch_size: PositiveInt = 10_000,
    iterations: NonNegativeInt = 100,
    solvers: Literal["fast", "published"] = "fast",
) -> dict[str, Any]:
    from controlarm.align.aligner import WassersteinProcrustes
    from controlarm.align.sides import prepare

    if "x" not in train.shared:  # the image bank and its clustering are the same for every arm
        train.shared["x"] = prepare(train.x, train.device)
    aligner = WassersteinProcrustes(clusters, restarts, batch_size, iterations, train.seed, train.device, solvers)
    train.notes.update(aligner.fit(train.shared["x"], train.y, train.pairs).record)
    return asdict(aligner.alignment)


def embed(model: dict[str, Any], x: Any, y: Any, device: str) -> tuple[Any, Any]:
    from controlarm.align.aligner import Alignment

    alignment = Alignment(**model)
    return alignment.transform(x, device), alignment.normalise_y(y, device)


def traits(x_rows: int, y_rows: int, clusters: int, solvers: str, **effort: int) -> Traits:
    if (fewest := min(x_rows, y_rows, effort["batch_size"])) < clusters:
        raise UserError(
            f"{clusters} clusters need as many rows, and a batch has {fewest}; "
            "lower aligner.clusters in the profile, or use more rows"
        )
    return Traits(
        reduced=all(effort[name] <= most for name, most in PILOT_EFFORT.items()),
        repeats=solvers == "fast",  # the published solvers' threads may add in another order
        result=[clusters, effort["restarts"], min(effort["batch_size"], max(x_rows, y_rows)), effort["iterations"]],
    )
