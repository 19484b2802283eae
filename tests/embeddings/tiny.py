"""Tiny encoders with random weights, and pictures for them."""

import io
import string

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from controlarm.embeddings.encoders import Encoder
from controlarm.embeddings.revisions import folder_revision

SHAPE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.ascii_letters, *string.digits, *" ."]
TOKENS = {"vocab_size": len(VOCABULARY)}
CONFIGS = {
    "bert": SHAPE | TOKENS | {"intermediate_size": 32, "max_position_embeddings": 64},
    "gpt2": TOKENS | {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 64, "bos_token_id": 2, "eos_token_id": 3},
    "t5": TOKENS | {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2},
    "vit": SHAPE | {"intermediate_size": 32, "image_size": 32, "patch_size": 8},
    "resnet": {"embedding_size": 8, "hidden_sizes": [16, 24], "depths": [1, 1]},
}
IMAGE = {"size": 32, "resample": "bilinear", "mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]}


def tiny_entry(kind, folder, **changes):
    """Save a model of a kind in CONFIGS, and return its entry for conf/encoders.yaml. A character is a token."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **CONFIGS[kind]))
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.running_mean.normal_(0, 0.2)
                module.running_var.uniform_(0.5, 2)
    model.save_pretrained(folder)
    takes = {"image": IMAGE}
    if "vocab_size" in CONFIGS[kind]:
        tokenizer = Tokenizer(models.WordLevel({token: number for number, token in enumerate(VOCABULARY)}, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Split("", "isolated")
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(folder)
        takes = {"text": {"max_tokens": 64}}
    entry = {"model": str(folder), "revision": folder_revision(folder), "pooling": "mean", "precision": "float32"}
    return entry | takes | changes


def tiny_encoder(kind, folder, **changes):
    return Encoder(name=kind, **tiny_entry(kind, folder, **changes))


def picture(seed, size=(64, 48)):
    """Smooth blobs of colour, which survive resizing and JPEG as a photograph does."""
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
