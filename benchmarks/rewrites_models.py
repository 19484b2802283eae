"""Training and decoding against a transformers model of the same size: python -m benchmarks.rewrites_models"""

from collections.abc import Iterator
from pathlib import Path

import torch
import transformers

from benchmarks.timing import hardware, print_table, timed
from controlarm.arrays.rows import choose_device
from controlarm.jobs.execution import Execution
from controlarm.studies.rewrites.models.architecture import Architecture
from controlarm.studies.rewrites.models.decoding import decode_greedily, longest_output
from controlarm.studies.rewrites.models.network import Network
from controlarm.studies.rewrites.systems.settings import load_experiment
from controlarm.training.loss import Loss
from controlarm.training.shape import Shape
from controlarm.training.steps import batch_loss, make_optimiser, precision, repeatable, take_step
from controlarm.training.tokeniser import END, PAD, START

SIZES = load_experiment("baselines", "quick", Path(__file__).parents[1] / "studies/rewrites").sizes
# Size, vocabulary, tokens a text, texts a training step, texts decoded at once
CASES = {
    "cpu": (
        ("nano", 2_000, 32, 32, 256),
        ("nano", 2_000, 192, 6, 32),
        ("tiny", 16_000, 64, 16, 32),
        ("small", 16_000, 32, 16, 8),
    ),
    "cuda": (("tiny", 16_000, 64, 128, 512), ("base", 16_000, 64, 128, 256)),
}
DEVICE = choose_device(Execution.from_environment().device)
M3 = {"copy": True, "follow": True, "style": 0.1, "adversary": 0.1, "factual": 0.5, "contrastive": 0.1, "variants": 5}


def bart(shape: Shape, vocabulary: int, positions: int) -> torch.nn.Module:
    """With tied embeddings, ReLU and dropout where ours has them, and the library's default attention."""
    stack = {"layers": shape.layers, "attention_heads": shape.heads, "ffn_dim": shape.feed_forward}
    config = transformers.BartConfig(
        vocab_size=vocabulary,
        d_model=shape.width,
        max_position_embeddings=positions,
        activation_function="relu",
        dropout=shape.dropout,
        pad_token_id=PAD,
        decoder_start_token_id=START,
        eos_token_id=END,
        forced_eos_token_id=None,
        **{f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in stack.items()},
    )
    return transformers.BartForConditionalGeneration(config)


def training_rate(model: torch.nn.Module, source: torch.Tensor) -> float:
    """Both get the same fused AdamW and clipping."""
    optimiser, rows = make_optimiser(model.train(), 0.01), torch.arange(len(source))
    batch = {"source": source, "target": source, "facts": source % 9 == 0, "variant": rows % 5, "passage": rows // 2}
    batch["style"] = torch.zeros(len(source), 18)

    def step() -> float:
        if isinstance(model, Network):
            with repeatable(DEVICE):
                take_step(model, optimiser, batch_loss(model, batch, DEVICE), 1e-9)
        else:
            with precision(DEVICE):
                objective = model(input_ids=source, attention_mask=source != PAD, labels=source, use_cache=False).loss
            take_step(model, optimiser, Loss(objective, objective, 1), 1e-9)
        return next(model.parameters())[0, 0].item()  # waits for a GPU

    return 2 * source.numel() / timed(step, 4)[0]


def decoding_rate(model: torch.nn.Module, source: torch.Tensor) -> float:
    """Untrained models run to the limit of length. The tokens that come out are counted."""
    sources = source.tolist()

    def decode() -> int:
        if isinstance(model, Network):
            return sum(len(tokens) for tokens, _ in decode_greedily(model, sources))
        with torch.inference_mode(), precision(DEVICE):
            limit = longest_output(sources[0])
            return model.generate(source, attention_mask=source != PAD, max_new_tokens=limit)[:, 1:].numel()

    model.eval()
    seconds, tokens = timed(decode, 2)
    return tokens / seconds


def rows() -> Iterator[list[object]]:
    for size, vocabulary, length, trained, decoded in CASES[DEVICE.type]:
        torch.manual_seed(0)
        shape, source = SIZES[size], torch.randint(4, vocabulary, (max(trained, decoded), length))
        ours = (Network(Architecture(shape, vocabulary, **parts)) for parts in ({}, M3))
        models = bart(shape, vocabulary, longest_output([0] * length) + 1), *ours
        millions = " / ".join(f"{sum(weight.numel() for weight in model.parameters()) / 1e6:.2f}" for model in models)
        for name, rate, texts in (
            ("training", training_rate, trained),
            ("decoding", decoding_rate, decoded),
            ("decoding", decoding_rate, 1),
        ):
            theirs, m1, m3 = (rate(model.to(DEVICE), source[:texts].to(DEVICE)) for model in models)
            yield [size, millions, name, f"{texts} x {length}", theirs, m1 / theirs, m3 / theirs]


def main() -> None:
    machine = torch.cuda.get_device_name(DEVICE) if DEVICE.type == "cuda" else hardware()
    print(machine, f"({torch.get_num_threads()} threads, transformers {transformers.__version__})\n")
    header = (
        "size",
        "million parameters: BART / M1 / M3",
        "task",
        "texts x tokens",
        "BART, tokens/s",
        "M1 / BART",
        "M3 / BART",
    )
    print_table(header, rows())


if __name__ == "__main__":
    main()
