"""A sequence-to-sequence model of transformers, as the training loop and the decoder take it."""

import hashlib
from typing import Any

import torch
from torch import Tensor, nn

from controlarm.studies.rewrites.models.decoding import Decoded, Tokens, in_batches, longest_output
from controlarm.training.batches import Batch, pad
from controlarm.training.loss import Loss, token_loss

IGNORED = -100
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

    def __init__(self, model: Any, smoothing: float = 0.0) -> None:
        super().__init__()
        self.model, self.smoothing = model, smoothing

    def forward(self, batch: Batch) -> Loss:
        present = batch["target"] > 0
        labels = (batch["target"] - 1).masked_fill(~present, IGNORED)
        previous = self.model.prepare_decoder_input_ids_from_labels(labels)
        logits = self.model(**self._inputs(batch["source"]), decoder_input_ids=previous, use_cache=False).logits
        return token_loss(logits[present], labels[present], self.smoothing)

    def decode(self, sources: list[Tokens]) -> list[Decoded]:
        size = self.model.config.hidden_size * self.model.config.num_hidden_layers
        return in_batches(self._decode, [source[: self.most_positions] for source in sources], size, self.model.device)

    def _decode(self, sources: list[Tokens]) -> list[Decoded]:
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
