"""An encoder's network: loaded, made fast, and pooled to one vector an item."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers

from controlarm.arrays.rows import Floats
from controlarm.embeddings.encoders import ENCODERS_FILE, Encoder
from controlarm.embeddings.fusion import speed_up
from controlarm.embeddings.revisions import is_offline, model_place, not_loaded
from controlarm.errors import UserError


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    network: Any
    device: torch.device
    dtype: torch.dtype

    @torch.inference_mode()
    def of_pixels(self, pixels: torch.Tensor) -> Floats:
        """From uint8 [images, height, width, 3]."""
        assert self.encoder.image
        mean, std = torch.tensor([self.encoder.image.mean, self.encoder.image.std], device=self.device) * 255
        values = pixels.to(self.device).float().sub_(mean).div_(std).to(self.dtype)
        return self._pooled(None, pixel_values=values.permute(0, 3, 1, 2))

    @torch.inference_mode()
    def of_tokens(self, tokens: list[list[int]]) -> Floats:
        longest, pad = max(map(len, tokens)), getattr(self.network.config, "pad_token_id", None) or 0
        ids = torch.tensor([row + [pad] * (longest - len(row)) for row in tokens], device=self.device)
        lengths = torch.tensor([len(row) for row in tokens], device=self.device)
        present = torch.arange(longest, device=self.device) < lengths[:, None]
        return self._pooled(present, input_ids=ids, attention_mask=present.long())

    def _pooled(self, present: torch.Tensor | None, **inputs: torch.Tensor) -> Floats:
        try:
            output = self.network(**inputs)
        except torch.OutOfMemoryError as error:
            raise UserError(f"{self.device} has too little free memory; free it, or set CONTROLARM_DEVICE") from error
        except (TypeError, ValueError, IndexError, RuntimeError) as error:
            raise self._misfit(f"does not take this input ({' '.join(str(error).split())[:300]})") from error
        if self.encoder.pooling == "pooler":
            if getattr(output, "pooler_output", None) is None:
                raise self._misfit("has no pooler")
            vectors = output.pooler_output.flatten(1).float()
        else:
            vectors = _pool(output.last_hidden_state.float(), present, self.encoder.pooling)
        if not vectors.isfinite().all():
            raise self._misfit("gave a NaN or an infinite value, which `precision: float32` may mend")
        rows: Floats = vectors.cpu().numpy()
        return rows

    def _misfit(self, fault: str) -> UserError:
        return UserError(f"{self.encoder.model} {fault}; correct the entry {self.encoder.name} of {ENCODERS_FILE}")


def load_model(encoder: Encoder, device: torch.device, precision: str) -> Model:
    network, loading = load_pretrained(transformers.AutoModel, encoder, dtype=torch.float32, output_loading_info=True)
    unused = ("decoder.",) if encoder.pooling == "pooler" else ("decoder.", "pooler.")
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(unused)):
        raise UserError(
            f"{encoder.model} lacks {len(missing)} weights, such as {missing[0]}, which would be random; "
            f"give {encoder.name} another model or pooling in {ENCODERS_FILE}"
        )
    if network.config.is_encoder_decoder:
        network = network.get_encoder()
    network = getattr(network, "vision_model" if encoder.image else "text_model", network)
    network.config.use_cache = False
    positions = getattr(network.config, "max_position_embeddings", None)
    if encoder.text and positions and encoder.text.max_tokens > positions:
        raise UserError(f"{encoder.model} takes {positions} tokens at most; lower max_tokens in {ENCODERS_FILE}")
    dtype = getattr(torch, precision)
    return Model(encoder, speed_up(network.eval().requires_grad_(False), device, dtype), device, dtype)


def load_tokenizer(encoder: Encoder) -> Any:
    tokenizer = load_pretrained(transformers.AutoTokenizer, encoder, truncation_side="right")
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # transformers makes one up where the files are absent
        if is_offline(encoder):
            raise not_loaded(encoder, FileNotFoundError())
        raise UserError(f"{encoder.model} has no tokenizer files; save the tokenizer beside the model")
    return tokenizer


def load_pretrained(kind: Any, encoder: Encoder, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options |= {"revision": None if encoder.local else encoder.revision, "local_files_only": is_offline(encoder)}
    try:
        return kind.from_pretrained(model_place(encoder), trust_remote_code=False, **options)
    except Exception as error:  # the hub, safetensors, pickle and each model raise their own kinds
        raise not_loaded(encoder, error) from error


def _pool(states: torch.Tensor, present: torch.Tensor | None, pooling: str) -> torch.Tensor:
    if states.ndim == 4:  # the positions of a convolutional map are its tokens
        states = states.flatten(2).transpose(1, 2)
    if present is None:
        present = torch.ones(states.shape[:2], dtype=torch.bool, device=states.device)
    lengths = present.sum(dim=1)
    if pooling == "mean":
        return states.masked_fill_(~present[..., None], 0).sum(dim=1) / lengths[:, None]
    return states[:, 0] if pooling == "first" else states[torch.arange(len(states)), lengths - 1]
