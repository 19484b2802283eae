"""The pretrained networks behind the checks of meaning."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import torch
import transformers

from controlarm.arrays.rows import choose_device
from controlarm.embeddings.embed import TOKENS_IN_BATCH, batches_by_length, has_bfloat16
from controlarm.embeddings.encoders import ENCODERS_FILE, Encoder
from controlarm.embeddings.fusion import speed_up
from controlarm.embeddings.models import load_pretrained, load_tokenizer
from controlarm.embeddings.revisions import check_revision
from controlarm.errors import UserError
from controlarm.jobs.execution import Execution
from controlarm.progress import progress

BERTSCORE_DEPTH = 5 / 6  # its authors take layer 5 of DistilRoBERTa's 6, and layer 10 of RoBERTa's 12
PAIRS_IN_MEMORY = 200


def entailment_chances(model: Encoder, pairs: list[tuple[str, str]]) -> list[float]:
    """The probability that the second text of each pair follows from the first."""
    network, tokenizer = _load(transformers.AutoModelForSequenceClassification, model)
    labels = {name.lower(): number for name, number in network.config.label2id.items()}
    if "entailment" not in labels:
        raise UserError(f"{model.model} has no label `entailment`; name a model for inference in {ENCODERS_FILE}")
    chances = torch.empty(len(pairs))
    for rows, _, output in _run(network, tokenizer, model, *map(list, zip(*pairs, strict=True))):
        chances[rows] = output.logits.float().softmax(dim=1)[:, labels["entailment"]].cpu()
    return chances.tolist()


def bertscores(model: Encoder, pairs: list[tuple[str, str]]) -> list[float]:
    """The F score of Zhang et al. (2020), without weights or rescaling. An empty text scores 0."""
    network, tokenizer = _load(transformers.AutoModel, model)
    layer, scores = round(BERTSCORE_DEPTH * network.config.num_hidden_layers), []
    for start in range(0, len(pairs), PAIRS_IN_MEMORY):
        part, states = pairs[start : start + PAIRS_IN_MEMORY], dict[str, torch.Tensor]()
        texts = list(dict.fromkeys(text for pair in part for text in pair))
        # The space makes a text's first word the token that it is elsewhere.
        spaced = [f" {text.strip()}" * bool(text.strip()) for text in texts]
        for rows, lengths, output in _run(network, tokenizer, model, spaced, output_hidden_states=True):
            unit = torch.nn.functional.normalize(output.hidden_states[layer].float(), dim=2)
            states |= {texts[row]: each[:length] for row, length, each in zip(rows, lengths, unit, strict=True)}
        for first, second in part:
            cosines = states[first] @ states[second].T
            precision, recall = (cosines.amax(dim=side)[1:-1].mean() for side in (1, 0))
            scores.append(float((2 * precision * recall / (precision + recall)).nan_to_num()))
    return scores


@lru_cache(1)
def _load(kind: Any, model: Encoder) -> tuple[Any, Any]:
    check_revision(model)
    device = choose_device(Execution.from_environment().device)
    halved = model.precision == "bfloat16" or (model.precision == "auto" and has_bfloat16(device))
    network = load_pretrained(kind, model, dtype=torch.float32).eval().requires_grad_(False)
    return speed_up(network, device, torch.bfloat16 if halved else torch.float32), load_tokenizer(model)


@torch.inference_mode()
def _run(
    network: Any, tokenizer: Any, model: Encoder, *sides: list[str], **options: bool
) -> Iterator[tuple[list[int], list[int], Any]]:
    """For each batch: its rows, their lengths in tokens, and the network's output."""
    assert model.text
    tokens = tokenizer(*sides, truncation=True, max_length=model.text.max_tokens)
    with progress(model.name, len(sides[0])) as advance:
        for rows in batches_by_length(tokens["input_ids"], TOKENS_IN_BATCH[network.device.type]):
            chosen = {name: [values[row] for row in rows] for name, values in tokens.items()}
            # A processor compiles its products anew for each shape, so there are few.
            batch = tokenizer.pad(chosen, pad_to_multiple_of=8, return_tensors="pt").to(network.device)
            yield rows, list(map(len, chosen["input_ids"])), network(**batch, **options)
            advance(len(rows))
