"""The editing model: it keeps every word, except where it expects a learned substitution to bring the original back.

Substitutions come from the training pairs. A small network judges each place where one fits, from a pretrained
encoder's reading of the rewrite and from the rule's record. It edits above a threshold that is chosen on val.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from controlarm.arrays.rows import Indices
from controlarm.embeddings.encoders import Encoder
from controlarm.provenance.formats import json_bytes, read_json
from controlarm.rewrites.facts.changes import changed_facts
from controlarm.rewrites.metrics.verbatim import chrf
from controlarm.studies.rewrites.frames import sha256_frame
from controlarm.studies.rewrites.models.spans import SpanReader
from controlarm.studies.rewrites.models.task import Course, Task
from controlarm.studies.rewrites.systems.edits import Edit, apply_edits, edit_gains, substitutions
from controlarm.studies.rewrites.systems.learning import align_pairs, rule_table
from controlarm.training.batches import Batch, Examples
from controlarm.training.loss import Loss
from controlarm.training.weights import load_weights

FOLDS = 5
LONGEST_PHRASE, LEAST_PRECISION = 4, 0.08
MOST_PAIRS = 20_000  # whose places are kept in memory
GATE_PAIRS, GATE_LEARNING_RATE = 8, 1e-2
THRESHOLDS = (0.25, 0.5, 1.0, 1.5, 2.0)  # logits above break-even, at which the network is too hopeful on new documents
NEVER = 1e9
RECORD = (
    pl.col("gain").clip(-3, 3),
    pl.col("certainty").clip(-6, 6) / 2,
    pl.col("precision") * 3,
    pl.col("documents").log(),
    pl.col("count").log() / 2,
    (pl.col("old").str.len_chars() + 1.0).log() - 2,
    (pl.col("new").str.len_chars() + 1.0).log() - 2,
)
LIKENESSES, CONTEXT = 2, 8


@dataclass(frozen=True)
class Places:
    """Where substitutions fit into some texts. `features` has a row for each edit, text after text."""

    texts: list[str]
    edits: list[list[Edit]]
    features: Tensor

    @property
    def bounds(self) -> Indices:
        return np.cumsum([0, *map(len, self.edits)])


class Judge(nn.Module):
    """The logit that an edit gains. Each example weighs what it gains or loses, so that 0 is break-even."""

    def __init__(self, width: int, hidden: int = 32) -> None:
        super().__init__()
        self.context = nn.Sequential(nn.Linear(width, CONTEXT), nn.Dropout(0.3))
        self.head = nn.Sequential(
            nn.Linear(len(RECORD) + LIKENESSES + CONTEXT, hidden), nn.GELU(), nn.Linear(hidden, 1)
        )

    def logits(self, features: Tensor) -> Tensor:
        record, states = features.float().tensor_split([len(RECORD) + LIKENESSES], dim=1)
        logits: Tensor = self.head(torch.cat([record, self.context(states)], dim=1))[:, 0].float()
        return logits

    def forward(self, batch: Batch) -> Loss:
        gains = batch["gains"]
        losses = nn.functional.binary_cross_entropy_with_logits(
            self.logits(batch["features"]), (gains > 0).float(), gains.abs().clamp(max=3), reduction="sum"
        )
        return Loss(losses / max(len(gains), 1), losses.detach(), max(len(gains), 1))


def course_of_editor(task: Task, device: str) -> Course:
    """A training pair's edits come from rules that its own document had no part in, as a new rewrite's will."""
    assert task.blueprint.editor
    encoder = task.blueprint.editor.encoder
    reader = SpanReader(encoder, device)
    pairs = pl.concat([task.training, task.canaries.with_columns(document="passage")], how="diagonal")
    aligned, folds = align_pairs(pairs, LONGEST_PHRASE), pairs["document"].rank("dense") % FOLDS
    rules = rule_table(aligned, folds >= 0, 1, LEAST_PRECISION)
    parts = [pairs.filter(folds == fold).head(MOST_PAIRS // FOLDS) for fold in range(FOLDS)]
    places = [
        _places(reader, rule_table(aligned, folds != fold, 1, LEAST_PRECISION), part) for fold, part in enumerate(parts)
    ]
    on_val = _places(reader, rules, task.validation)
    training = _examples(pl.concat(parts), places)

    def finish(judge: Any) -> dict[str, bytes]:
        return {"threshold.json": json_bytes(_threshold(judge.cpu(), on_val, task.validation))}

    return Course(
        lambda: Judge(reader.width),
        lambda: Judge(reader.width),
        GATE_LEARNING_RATE,
        training,
        _examples(task.validation, [on_val]),
        {"editor": encoder.model_dump()},
        {"rules.jsonl": rules.with_columns(pl.col(pl.Float64).round(6)).write_ndjson().encode()},
        training.collate(np.arange(min(GATE_PAIRS, len(training.lengths))), np.random.default_rng(0)),
        finish=finish,
    )


def reconstruct(
    folder: Path, configuration: dict[str, Any], inputs: pl.DataFrame, device: str
) -> list[tuple[str, float]]:
    """Confidence is the mean log-probability of the choices made, to edit or to keep."""
    reader, stored = SpanReader(Encoder(**configuration["editor"]), device), (folder / "rules.jsonl").read_bytes()
    if not stored:
        return [(text, 0.0) for text in inputs["rewrite"]]
    judge, threshold = Judge(reader.width), read_json(folder / "threshold.json")["threshold"]
    load_weights(judge, (folder / "weights.safetensors").read_bytes())
    places = _places(reader, pl.read_ndjson(io.BytesIO(stored)), inputs)
    logits = _logits(judge, places)
    chances = (-np.logaddexp(0, np.where(each > threshold, -each, each)).sum() / max(len(each), 1) for each in logits)
    return list(zip(_edited(places, logits, threshold), map(float, chances), strict=True))


def _places(reader: SpanReader, rules: pl.DataFrame, pairs: pl.DataFrame) -> Places:
    texts = pairs["rewrite"].to_list()
    edits = substitutions(texts, rules["old", "new"].rows())
    used = rules[pl.Series([edit.rule for each in edits for edit in each], dtype=pl.Int64)]
    here = reader.spans(texts, [[edit[:2] for edit in each] for each in edits])
    old, new = (reader.phrases(used[side].to_list()) for side in ("old", "new"))
    likenesses = 3 * torch.stack([(here * new).sum(dim=1), (old * new).sum(dim=1)], dim=1)
    record = torch.from_numpy(used.select(each.alias(str(at)) for at, each in enumerate(RECORD)).to_numpy().copy())
    return Places(texts, edits, torch.cat([record.float(), likenesses, here], dim=1).half())


def _examples(pairs: pl.DataFrame, places: Sequence[Places]) -> Examples:
    """A pair's length is its number of places."""
    whole = Places(
        pairs["rewrite"].to_list(),
        [edits for part in places for edits in part.edits],
        torch.cat([part.features for part in places]),
    )
    gains = torch.from_numpy(edit_gains(whole.texts, whole.edits, pairs["original"].to_list())).float()
    bounds = whole.bounds

    def collate(rows: Indices, _: np.random.Generator) -> Batch:
        chosen = np.concatenate([np.arange(bounds[row], bounds[row + 1]) for row in rows])
        return {"features": whole.features[chosen], "gains": gains[chosen]}

    return Examples(np.diff(bounds).clip(1, 256)[:, None], collate, sha256_frame(pairs))


@torch.no_grad()
def _logits(judge: Judge, places: Places) -> list[Any]:
    return np.split(judge.eval().logits(places.features).numpy(), places.bounds[1:-1])


def _edited(places: Places, logits: Sequence[Any], threshold: float) -> list[str]:
    """The surest edits go first. One that would change a fact of its text is not made."""
    outputs = []
    for text, edits, scores in zip(places.texts, places.edits, logits, strict=True):
        wanted = [edits[at] for at in np.argsort(-scores, kind="stable") if scores[at] > threshold]
        if changed_facts(output := apply_edits(text, wanted), text):
            output = apply_edits(text, [edit for edit in wanted if not changed_facts(apply_edits(text, [edit]), text)])
        outputs.append(output)
    return outputs


def _threshold(judge: Judge, places: Places, pairs: pl.DataFrame) -> dict[str, Any]:
    """The one whose gain on val is furthest above zero after a standard error, over documents, is taken off."""
    logits, originals, trials = _logits(judge, places), pairs["original"].to_list(), []
    unedited = chrf(places.texts, originals)
    for threshold in THRESHOLDS:
        gains = pairs.select("document", gain=chrf(_edited(places, logits, threshold), originals) - unedited)
        centred = gains.group_by("document", maintain_order=True).agg((pl.col("gain") - gains["gain"].mean()).sum())
        error = np.linalg.norm(centred["gain"].to_numpy()) / pairs.height
        trials.append({"threshold": threshold, "gain": gains["gain"].to_numpy().mean().item(), "error": error.item()})
    best = max(trials, key=lambda trial: trial["gain"] - trial["error"])
    return {"threshold": best["threshold"] if best["gain"] > best["error"] else NEVER, "on_val": trials}
