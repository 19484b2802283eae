"""One fit: align an arm's training rows, then rank the validation queries. Stored fits are keyed by this code."""

import time
from dataclasses import asdict

import numpy as np
import torch

from controlarm.align import WassersteinProcrustes, prepare
from controlarm.fits.task import Task
from controlarm.jobs.job import Context
from controlarm.provenance.formats import json_bytes, npz_bytes
from controlarm.provenance.streams import stream
from controlarm.retrieval.metrics import foscttm
from controlarm.retrieval.ranks import rank_in_galleries, rank_partners
from controlarm.retrieval.similarity import linear_cka


def run_fit(context: Context, task: Task) -> dict[str, bytes]:
    """The files of one fit, as studies/overlap/results.py describes them, and seconds.json."""
    arrays, device = context.arrays, context.device
    memo = {} if task.self_check else context.memo
    started = time.perf_counter()

    # The image bank and its clustering are the same for every arm, so a worker keeps the latest.
    bank = task.x, task.x_rows.tobytes()
    if memo.get("bank") != bank:
        memo.clear()
        x = arrays[task.x]
        memo.update(bank=bank, images=prepare(x if len(task.x_rows) == len(x) else x[task.x_rows], device))
    aligner = WassersteinProcrustes(**task.aligner, seed=task.seed, device=device)
    alignment = aligner.fit(memo["images"], arrays[task.y][task.y_rows]).alignment
    fitted = time.perf_counter()

    validation_x, validation_y = arrays[task.validation_x], arrays[task.validation_y]
    queries = alignment.transform(validation_x[task.queries], device)
    gallery = alignment.normalise_y(validation_y, device)
    clean = np.zeros(len(gallery), bool)
    clean[task.clean_gallery] = True
    ranks, clean_ranks = rank_in_galleries(queries, gallery, task.queries, clean)
    counts = {
        "higher": ranks.higher,
        "tied": ranks.tied,
        "clean_higher": clean_ranks.higher,
        "clean_tied": clean_ranks.tied,
    }

    pair = "cka", task.validation_x, task.validation_y
    if pair not in memo:
        memo[pair] = (
            linear_cka(*(torch.tensor(side, device=device) for side in (validation_x, validation_y)))
            if len(gallery) > 3
            else None
        )
    details = {
        "outcome": task.outcome,
        "train_x_rows": len(task.x_rows),
        "train_y_rows": len(task.y_rows),
        "aligner": aligner.record,
        "cka": memo[pair],
    }
    files = {
        "map.npz": npz_bytes(asdict(alignment)),
        "rows.npz": npz_bytes({"train_x": task.x_rows, "train_y": task.y_rows}),
        "ranks.npz": npz_bytes(
            {"query": task.queries} | {name: count.astype(np.int32) for name, count in counts.items()}
        ),
        "fit.json": json_bytes(details),
        "seconds.json": json_bytes(
            {"fit": round(fitted - started, 3), "evaluate": round(time.perf_counter() - fitted, 3)}
        ),
    }
    if task.self_check:
        targets = stream(task.seed, "permuted targets").permutation(len(gallery))[task.queries]
        permuted = rank_partners(queries, gallery, targets)
        files["permuted.json"] = json_bytes(float(foscttm(permuted.higher, permuted.tied, len(gallery)).mean()))
    return files
