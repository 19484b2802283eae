"""A pretrained encoder's reading of stretches of text, as unit vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor

from controlarm.arrays.rows import choose_device
from controlarm.embeddings.embed import TOKENS_IN_BATCH, batches_by_length, has_bfloat16
from controlarm.embeddings.encoders import Encoder
from controlarm.embeddings.models import load_model, load_tokenizer
from controlarm.embeddings.revisions import check_revision
from controlarm.errors import UserError


class SpanReader:
    def __init__(self, encoder: Encoder, device: str) -> None:
        if not encoder.text:
            raise UserError(f"{encoder.model} encodes images; give the editor a text encoder in conf/systems.yaml")
        check_revision(encoder)
        self._device, self._most = choose_device(device), encoder.text.max_tokens
        precision = "bfloat16" if encoder.precision != "float32" and has_bfloat16(self._device) else "float32"
        self._network, self._tokenizer = load_model(encoder, self._device, precision).network, load_tokenizer(encoder)
        self._known: dict[str, Tensor] = {}
        self.width: int = self._network.config.hidden_size

    @torch.no_grad()
    def spans(self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]) -> Tensor:
        """The mean state of each span's tokens, text after text. One beyond the encoder's reach gets zeros."""
        found = [torch.zeros(0, self.width)] * (len(texts) + 1)
        if not texts:
            return found[0]
        tokens = self._tokenizer(list(texts), truncation=True, max_length=self._most, return_offsets_mapping=True)
        for rows in batches_by_length(tokens["input_ids"], TOKENS_IN_BATCH[self._device.type]):
            ids = {"input_ids": [tokens["input_ids"][row] for row in rows]}
            batch = self._tokenizer.pad(ids, pad_to_multiple_of=8, padding_side="right", return_tensors="pt")
            for row, states in zip(rows, self._network(**batch.to(self._device)).last_hidden_state, strict=True):
                starts, stops = torch.tensor(tokens["offset_mapping"][row]).T
                wanted = torch.tensor(spans[row]).reshape(-1, 2)
                inside = (starts < wanted[:, 1:]) & (stops > wanted[:, :1])
                found[row] = inside.float() @ states[: len(starts)].float().cpu()
        return torch.nn.functional.normalize(torch.cat(found), dim=1)

    def phrases(self, phrases: Sequence[str]) -> Tensor:
        """Each read alone, and once."""
        new = sorted(set(phrases) - self._known.keys())
        self._known |= dict(zip(new, self.spans(new, [[(0, len(phrase))] for phrase in new]), strict=True))
        return torch.stack([self._known[phrase] for phrase in phrases]) if phrases else torch.zeros(0, self.width)
