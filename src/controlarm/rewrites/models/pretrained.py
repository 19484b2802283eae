"""B2: a pretrained sequence-to-sequence model, prompted as it is or fine-tuned."""

import hashlib
from pathlib import Path
from typing import Any

import polars as pl
import torch
import transformers
from torch import Tensor, nn

from controlarm.arrays.rows import Indices
from controlarm.errors import UserError
from controlarm.rewrites.models.decoding import Decoded, Tokens, in_batches, longest_output
from controlarm.rewrites.models.examples import examples_of, short_enough
from controlarm.rewrites.models.task import Course, Task
from controlarm.rewrites.systems.settings import Pretrained
from controlarm.training.batches import Batch, Examples, pad
from controlarm.training.loss import Loss, token_loss
from controlarm.training.weights import load_weights

IGNORED = -100
GATE_LEARNING_RATE = 1e-3
# A model's own settings may forbid repeats or short outputs, as a summariser's do; an original may be either.
GREEDY = {
    "num_beams": 1,
    "do_sample": False,
    "min_length": 0,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "encoder_no_repeat_ngram_size": 0,
}


class Tunable(nn.Module):
    """Token ids are stored plus one, so that 0 marks padding whatever the model's own padding token is."""

    def __init__(self, settings: Pretrained, smoothing: float = 0.0) -> None:
        super().__init__()
        self.smoothing = smoothing
        self.model = _load(transformers.AutoModelForSeq2SeqLM, settings, dtype=torch.float32)

    def forward(self, batch: Batch) -> Loss:
        present = batch["target"] > 0
        labels = (batch["target"] - 1).masked_fill(~present, IGNORED)
        previous = self.model.prepare_decoder_input_ids_from_labels(labels)
        logits = self.model(**self._inputs(batch["source"]), decoder_input_ids=previous, use_cache=False).logits
        return token_loss(logits[present], labels[present], self.smoothing)

    def decode(self, sources: list[Tokens]) -> list[Decoded]:
        steps: list[Tensor] = []

        def note_best(_: Tensor, scores: Tensor) -> Tensor:
            steps.append(scores.log_softmax(dim=1).amax(dim=1))
            return scores

        limits = [min(longest_output(source), self.most_positions - 1) for source in sources]
        inputs = self._inputs(pad(sources).to(self.model.device))
        options = GREEDY | {"max_new_tokens": max(limits), "logits_processor": [note_best]}
        rows = self.model.generate(**inputs, **options)[:, 1:].tolist()
        end, decoded = self.model.generation_config.eos_token_id, []
        for tokens, chances, limit in zip(rows, torch.stack(steps, dim=1), limits, strict=True):
            length = min(tokens.index(end) + 1 if end in tokens else len(tokens), limit)
            decoded.append((tokens[:length], float(chances[:length].mean())))
        return decoded

    @property
    def most_positions(self) -> int:
        return getattr(self.model.config, "max_position_embeddings", None) or 10**9

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for _, weight in sorted(self.state_dict().items()):
            digest.update(weight.cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def _inputs(self, source: Tensor) -> dict[str, Tensor]:
        return {
            "input_ids": (source - 1).masked_fill(source == 0, self.model.config.pad_token_id),
            "attention_mask": (source > 0).long(),
        }


def describe_pretrained(settings: Pretrained) -> dict[str, Any]:
    network = Tunable(settings)
    return {"pretrained_sha256": network.sha256(), "parameters": sum(weight.numel() for weight in network.parameters())}


def course_of_pretrained(task: Task) -> Course:
    settings, budget = task.blueprint.pretrained, task.blueprint.budget
    assert settings
    tokeniser = _load(transformers.AutoTokenizer, settings)

    def examples(pairs: pl.DataFrame) -> Examples:
        sources = _sources(tokeniser, settings, pairs)
        targets = _stored(tokeniser(text_target=pairs["original"].to_list())["input_ids"])

        def collate(rows: Indices) -> Batch:
            return {"source": pad([sources[row] for row in rows]), "target": pad([targets[row] for row in rows])}

        return examples_of(pairs, sources, targets, collate)

    training, validation = (
        short_enough(pairs, lambda texts: tokeniser(texts)["input_ids"], budget.most_tokens)
        for pairs in (task.training, task.validation)
    )
    return Course(
        lambda: Tunable(settings, budget.smoothing),
        lambda: Tunable(settings),
        GATE_LEARNING_RATE,
        examples(pl.concat([training, task.canaries], how="diagonal")),
        examples(validation),
        {"pretrained": settings.model_dump(), "initial_sha256": task.pretrained_sha256},
        {},
    )


def reconstruct(
    folder: Path, configuration: dict[str, Any], inputs: pl.DataFrame, device: torch.device
) -> list[tuple[str, float]]:
    settings = Pretrained(**configuration["pretrained"])
    network, tokeniser = Tunable(settings), _load(transformers.AutoTokenizer, settings)
    if "pretrained_sha256" not in configuration:
        load_weights(network, (folder / "weights.safetensors").read_bytes())
    elif network.sha256() != configuration["pretrained_sha256"]:
        raise UserError(
            f"the weights of {settings.name} have changed; pin the earlier ones with `revision` in conf/systems.yaml"
        )
    sources = [source[: network.most_positions] for source in _sources(tokeniser, settings, inputs)]
    size = network.model.config.hidden_size * network.model.config.num_hidden_layers
    decoded = in_batches(network.to(device).eval().decode, sources, size, device)
    return [(tokeniser.decode(tokens, skip_special_tokens=True).strip(), mean) for tokens, mean in decoded]


def _sources(tokeniser: Any, settings: Pretrained, pairs: pl.DataFrame) -> list[Tokens]:
    return _stored(tokeniser([settings.prompt.replace("{rewrite}", text) for text in pairs["rewrite"]])["input_ids"])


def _stored(texts: list[Tokens]) -> list[Tokens]:
    return [[token + 1 for token in tokens] for tokens in texts]


def _load(kind: Any, settings: Pretrained, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(settings.name, revision=settings.revision, trust_remote_code=False, **options)
    except Exception as error:  # the hub, safetensors and each model raise their own kinds
        cause = str(error).strip().partition("\n")[0][:300]
        raise UserError(
            f"{settings.name} could not be loaded as a sequence-to-sequence model ({cause}); "
            "check the network, and `pretrained` in conf/systems.yaml"
        ) from error
