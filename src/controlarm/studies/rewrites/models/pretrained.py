"""B2: a pretrained sequence-to-sequence model, prompted as it is or fine-tuned."""

from pathlib import Path
from typing import Any

import polars as pl
import torch
import transformers

from controlarm.arrays.rows import Indices
from controlarm.embeddings.revisions import folder_revision
from controlarm.errors import UserError
from controlarm.provenance.site import keep_out_of_git, project_root
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.models.decoding import Tokens
from controlarm.studies.rewrites.models.examples import examples_of, gate_batch, short_enough
from controlarm.studies.rewrites.models.task import Course, Task
from controlarm.studies.rewrites.models.tunable import Tunable
from controlarm.studies.rewrites.systems.settings import Pretrained
from controlarm.training.batches import Batch, Examples, pad
from controlarm.training.weights import load_weights

GATE_LEARNING_RATE = 1e-3


def load_tunable(settings: Pretrained, smoothing: float = 0.0) -> Tunable:
    model, loading = _load(transformers.AutoModelForSeq2SeqLM, settings, dtype=torch.float32, output_loading_info=True)
    if missing := sorted(loading["missing_keys"]):
        raise UserError(
            f"{settings.name} lacks {len(missing)} weights, such as {missing[0]}, which would be random; "
            "name a whole sequence-to-sequence model as `pretrained` in conf/systems.yaml"
        )
    return Tunable(model, smoothing)


def describe_pretrained(settings: Pretrained) -> dict[str, Any]:
    """Whatever keeps the model from loading shows here, before any training."""
    network = load_tunable(settings)
    _load_tokeniser(settings)
    if Path(settings.name).is_dir():
        keep_out_of_git(Path(settings.name), project_root())
    parameters = sum(weight.numel() for weight in network.parameters())
    return {"pretrained_sha256": _hashes(settings, network)[-1], "parameters": parameters}


def _hashes(settings: Pretrained, network: Tunable) -> list[str]:
    """Of the weights, as release 0.1.0 stored it. For a folder also of all its files, which hold its tokeniser."""
    return [network.sha256(), *([folder_revision(Path(settings.name))] if Path(settings.name).is_dir() else [])]


def course_of_pretrained(task: Task) -> Course:
    settings, budget = task.blueprint.pretrained, task.blueprint.budget
    assert settings
    tokeniser = _load_tokeniser(settings)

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
    to_learn = examples(pl.concat([training, task.canaries], how="diagonal"))
    return Course(
        lambda: load_tunable(settings, budget.smoothing),
        lambda: load_tunable(settings),
        GATE_LEARNING_RATE,
        to_learn,
        examples(validation),
        {"pretrained": settings.model_dump(), "initial_sha256": task.pretrained_sha256},
        {},
        gate_batch(to_learn),
    )


def reconstruct(
    folder: Path, configuration: dict[str, Any], inputs: pl.DataFrame, device: str
) -> list[tuple[str, float]]:
    settings = Pretrained(**configuration["pretrained"])
    network, tokeniser = load_tunable(settings), _load_tokeniser(settings)
    if "pretrained_sha256" not in configuration:
        load_weights(network, (folder / "weights.safetensors").read_bytes())
    elif configuration["pretrained_sha256"] not in _hashes(settings, network):
        raise UserError(
            f"the weights of {settings.name} have changed; pin the earlier ones with `revision` in conf/systems.yaml"
        )
    decoded = network.to(device).eval().decode(_sources(tokeniser, settings, inputs))
    return [(tokeniser.decode(tokens, skip_special_tokens=True).strip(), mean) for tokens, mean in decoded]


def _sources(tokeniser: Any, settings: Pretrained, pairs: pl.DataFrame) -> list[Tokens]:
    return _stored(tokeniser([settings.prompt.replace("{rewrite}", text) for text in pairs["rewrite"]])["input_ids"])


def _stored(texts: list[Tokens]) -> list[Tokens]:
    return [[token + 1 for token in tokens] for tokens in texts]


def _load_tokeniser(settings: Pretrained) -> Any:
    tokeniser = _load(transformers.AutoTokenizer, settings)
    if len(tokeniser) <= len(tokeniser.all_special_tokens) + 1:  # transformers makes one up where the files are absent
        raise UserError(f"{settings.name} has no tokenizer files; save the tokenizer beside the model")
    return tokeniser


def _load(kind: Any, settings: Pretrained, **options: Any) -> Any:
    if settings.name.startswith((".", "/", "~")) and not Path(settings.name).is_dir():
        raise UserError(f"there is no folder {settings.name}; write it in full, or from {layout.STUDY}, without ~")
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
