"""One fit: a method learns from a mask's training rows, and is evaluated. Stored fits are keyed by this code."""

import json
import time
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.rows import as_rows, to_numpy
from controlarm.errors import UserError
from controlarm.fits.method import Training
from controlarm.fits.task import TEXTS, Task
from controlarm.jobs.job import Context
from controlarm.provenance.formats import json_bytes, npz_bytes
from controlarm.provenance.streams import stream
from controlarm.retrieval.metrics import foscttm
from controlarm.retrieval.ranks import rank_in_galleries, rank_partners
from controlarm.retrieval.similarity import linear_cka


def run_fit(context: Context, task: Task) -> dict[str, bytes]:
    """The files that fits/stored.py describes, and seconds.json."""
    arrays, file = {role: _array(context, path.as_posix()) for role, path in task.arrays.items()}, task.method.file
    memo = {} if task.self_check else context.memo
    started = time.perf_counter()
    if memo.get("bank") != (bank := (task.arrays["train_x"], task.x_rows.tobytes())):
        memo.clear()
        memo.update(bank=bank, x=_taken(arrays["train_x"], task.x_rows))
    shared = memo.setdefault(("shared", task.method.name), {})
    kept = memo["x"], _taken(arrays["train_y"], task.y_rows)
    train = Training(*kept, task.seed, context.device, shared=shared, pairs=task.kept_pairs)
    model = file.fit(train, **task.method.settings)
    fitted = time.perf_counter()

    details = {"train_x_rows": len(task.x_rows), "train_y_rows": len(task.y_rows), "notes": train.notes}
    files = {"rows.npz": npz_bytes({"train_x": task.x_rows, "train_y": task.y_rows})}
    if isinstance(model, dict) and all(isinstance(part, np.ndarray | torch.Tensor) for part in model.values()):
        details["model"] = name = getattr(file, "MODEL_FILE", "model.npz")
        files[name] = npz_bytes(model := {key: to_numpy(part) for key, part in model.items()})
    elif hasattr(file, "embed"):
        raise UserError(f"`fit` of {task.method.name} must return a dict of arrays, which `embed` is then given")
    x, y = arrays["validation_x"], arrays["validation_y"]
    if hasattr(file, "embed"):
        files |= _ranks(task, file.embed(model, x[task.queries], y, context.device), len(y), context.device)
        if (pair := ("cka", task.arrays["validation_x"], task.arrays["validation_y"])) not in memo:
            sides = (torch.tensor(side, device=context.device) for side in (x, y))
            memo[pair] = linear_cka(*sides) if len(y) > 3 and x.dtype.kind == y.dtype.kind == "f" else None
        details["cka"] = memo[pair]
    else:
        files |= _scores(task, file.score(model, x[task.queries], y[task.queries], context.device))
    seconds = {"fit": round(fitted - started, 3), "evaluate": round(time.perf_counter() - fitted, 3)}
    return files | {"fit.json": json_bytes(details), "seconds.json": json_bytes(seconds)}


def _array(context: Context, name: str) -> NDArray[Any]:
    array = context.arrays[name]
    return np.array(json.loads(array.tobytes()), object) if name.endswith(TEXTS) else array


def _taken(array: NDArray[Any], rows: NDArray[np.int32]) -> NDArray[Any]:
    taken = array if len(rows) == len(array) else array[rows]
    taken.flags.writeable = False  # later fits use it too
    return taken


def _ranks(task: Task, embedded: tuple[Any, Any], items: int, device: str) -> dict[str, bytes]:
    queries, gallery = (as_rows(side, f"what `embed` of {task.method.name} returns").to(device) for side in embedded)
    if (len(queries), len(gallery)) != (len(task.queries), items):
        raise UserError(f"`embed` of {task.method.name} must return one row for each row of x, and one for each of y")
    clean = np.zeros(items, bool)
    clean[task.clean_gallery] = True
    counts = {"query": task.queries}
    for prefix, ranks in zip(("", "clean_"), rank_in_galleries(queries, gallery, task.queries, clean), strict=True):
        counts |= {f"{prefix}higher": ranks.higher.astype(np.int32), f"{prefix}tied": ranks.tied.astype(np.int32)}
    files = {"ranks.npz": npz_bytes(counts)}
    if task.self_check:
        ranks = rank_partners(queries, gallery, stream(task.seed, "permuted targets").permutation(items)[task.queries])
        files["permuted.json"] = json_bytes(float(foscttm(ranks.higher, ranks.tied, items).mean()))
    return files


def _scores(task: Task, scored: Any) -> dict[str, bytes]:
    scores = to_numpy(scored).astype(np.float64)
    if scores.shape != task.queries.shape or not np.isfinite(scores).all():
        raise UserError(f"`score` of {task.method.name} must return one finite number for each test item")
    return {"scores.npz": npz_bytes({"query": task.queries, "score": scores})}
