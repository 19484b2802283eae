import json
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from scipy.stats import spearmanr

from controlarm.errors import UserError
from controlarm.jobs.job import Context
from controlarm.rewrites.metrics.score import score_pairs
from controlarm.settings import parse_settings
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.analysis.calibration import correlation
from controlarm.studies.rewrites.models import decoding, jobs, scratch
from controlarm.studies.rewrites.models.architecture import Architecture
from controlarm.studies.rewrites.models.following import Trail
from controlarm.studies.rewrites.models.jobs import run_gate, run_training
from controlarm.studies.rewrites.models.losses import adversary_loss, contrastive_loss, summarise_logits
from controlarm.studies.rewrites.models.network import Network
from controlarm.studies.rewrites.models.task import Task
from controlarm.studies.rewrites.systems.canaries import make_canaries
from controlarm.studies.rewrites.systems.outputs import INPUTS, outputs_of
from controlarm.studies.rewrites.systems.runs import Run
from controlarm.studies.rewrites.systems.settings import Editor, System, load_experiment
from controlarm.studies.rewrites.systems.trained import training_pairs
from controlarm.training import loop
from controlarm.training.batches import pad, token_batches
from controlarm.training.gate import Gate
from controlarm.training.recipe import Recipe
from controlarm.training.shape import Shape
from controlarm.training.tokeniser import END, START, Tokeniser
from tests.rewrites.pairs import STUDY

ALL_PARTS = {
    "copy": True,
    "follow": True,
    "style": 0.1,
    "adversary": 0.1,
    "factual": 0.5,
    "contrastive": 0.1,
    "variants": 3,
}


def blueprint_of(steps=6, **system):
    experiment = load_experiment("baselines", "quick", STUDY)
    recipe = replace(experiment.budget.recipe, steps=steps, warmup_steps=1, batch_tokens=400, validate_every=3)
    changes = {
        "systems": {"it": System(**system)},
        "budget": experiment.budget.model_copy(update={"recipe": recipe}),
        "pretrained": experiment.pretrained.model_copy(update={"name": "google/flan-t5-small"}),
    }
    return experiment.model_copy(update=changes).blueprints()["it"]


def task_of(split, folder, seed=1, **system):
    blueprint = blueprint_of(**system)
    training, validation = training_pairs(split, blueprint)
    canaries = make_canaries(1).filter("inserted").select("passage", "rewrite", "original")
    return Task("it", blueprint, seed, training[:150], validation[:6], canaries, "code", None, folder)


def reconstructed(module, files, folder, pairs):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    configuration = json.loads(files["record.json"])["configuration"]
    return module.reconstruct(folder, configuration, pairs.select(INPUTS), "cpu")


def small_network(**parts):
    torch.manual_seed(0)
    network = Network(Architecture(Shape(16, 2, 2, 32), 12, **parts)).eval()
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.25)
    return network


def batch_of(sources, targets):
    zeros = torch.zeros(len(sources), dtype=torch.int64)
    batch = {"source": pad(sources), "target": pad(targets), "variant": zeros, "passage": zeros}
    return batch | {"style": torch.zeros(len(sources), 18), "facts": batch["target"] == 5}


@pytest.mark.parametrize("name", ["M1-prefix", "M2", "M3"])
def test_each_architecture_passes_the_overfit_gate(demo_split, tmp_path, name):
    system = load_experiment("e5", "quick", STUDY).systems[name].model_dump()
    gate = json.loads(run_gate(Context({}, "cpu"), task_of(demo_split, tmp_path, **system))["gate.json"])
    assert gate["last_loss"] < 0.05 and gate["first_loss"] > 1


def test_the_gates_batch_engages_every_loss_where_the_canaries_are_the_shortest_pairs(
    demo_split, tmp_path, monkeypatch
):
    task, batches = task_of(demo_split, tmp_path, model="M3"), []
    longer = task.training.with_columns(pl.col("rewrite") + " and so on" * 20, original="In 7: " + pl.col("original"))
    canaries = make_canaries(8).select(task.canaries.columns)
    monkeypatch.setattr(jobs, "overfit_gate", lambda _, __, batch, *___: batches.append(batch) or Gate(0, 0, 0, 0))
    run_gate(Context({}, "cpu"), replace(task, training=longer, canaries=pl.concat([canaries] * 3)))
    (batch,) = batches
    assert len(batch["source"]) == 8 and len(batch["passage"].unique()) <= 4
    assert (batch["variant"] >= 0).all() and batch["facts"].any()


def test_the_budgets_schedule_at_its_boundaries():
    recipe = load_experiment("e4", "full", STUDY).blueprints()["M3"].recipe()
    rates = [recipe.learning_rate_at(step) / 0.0005 for step in (0, 1999, 2000, 16000, 30000, 40000)]
    assert rates == pytest.approx([1 / 2000, 1, 1, 0.55, 0.1, 0.1])


@pytest.mark.parametrize("parts", [{}, {"copy": True}, ALL_PARTS], ids=["M1", "M2", "M3"])
def test_batched_cached_decoding_equals_decoding_alone_and_the_training_loss(parts, monkeypatch):
    network, generator = small_network(**parts), np.random.default_rng(0)
    sources = [
        generator.integers(4, 12, length).tolist() + [END] * (length % 2) for length in generator.integers(1, 9, 12)
    ]
    together = decoding.decode_greedily(network, sources)
    monkeypatch.setitem(decoding.CACHE_A_BATCH, "cpu", 1)
    assert [tokens for tokens, _ in decoding.decode_greedily(network, sources)] == [tokens for tokens, _ in together]
    assert len({len(tokens) for tokens, _ in together}) > 2
    for source, (tokens, mean) in zip(sources, together, strict=True):
        loss = network(batch_of([source], [[*tokens, END][: decoding.longest_output(source)]]))
        assert -float(loss.cross_entropy) / loss.targets == pytest.approx(mean, abs=1e-4)


def test_copying_adds_to_the_sources_tokens_alone_and_chances_sum_to_one():
    network = small_network(copy=True)
    torch.nn.init.zeros_(network.decoder.norm.weight), torch.nn.init.zeros_(network.decoder.norm.bias)
    torch.nn.init.zeros_(network.pointer_query.bias)
    chances = network.next_chances(torch.tensor([1, 1]), network.read(pad([[7, 7, 9], [4]]), 1))
    assert chances[0].tolist() == pytest.approx([{7: 3, 9: 2}.get(token, 1) / 15 for token in range(12)])
    assert chances[1].tolist() == pytest.approx([(1 + (token == 4)) / 13 for token in range(12)])


@pytest.mark.parametrize("part", ["copy", "style", "adversary", "factual", "contrastive"])
def test_each_part_changes_the_encoders_gradient(part):
    whole, batch = small_network(**ALL_PARTS), batch_of([[4, 5, END], [6, END], [7, END]], [[5, END], [6, 5], [END]])
    reduced = Network(replace(whole.architecture, **{part: 0})).eval()
    assert not reduced.load_state_dict(whole.state_dict(), strict=False).missing_keys
    for network in whole, reduced:
        network(batch | {"passage": torch.tensor([0, 0, 1])}).objective.backward()
    assert not torch.allclose(whole.encoder.norm.weight.grad, reduced.encoder.norm.weight.grad)
    assert getattr(blueprint_of(model="M3").architecture(), part)
    assert not getattr(blueprint_of(model="M3", without=[part]).architecture(), part)


def test_the_summaries_of_logits_and_their_gradient_equal_torchs():
    logits, targets, weights = torch.randn(5, 7, requires_grad=True), torch.arange(5), torch.randn(3, 5)
    expected = torch.stack([logits.logsumexp(dim=1), logits[targets, targets], logits.mean(dim=1)])
    found = torch.stack(summarise_logits(logits, targets))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(values, logits, weights) for values in (found, expected)))


def test_the_adversary_pushes_the_encoder_the_other_way():
    adversary, summary, variants = torch.nn.Linear(4, 3), torch.randn(5, 4, requires_grad=True), torch.arange(5) % 3
    losses = (
        torch.nn.functional.cross_entropy(adversary(summary), variants),
        adversary_loss(adversary, summary, variants, 0.25),
    )
    plain, opposed = (torch.autograd.grad(loss, [summary, adversary.weight]) for loss in losses)
    assert torch.allclose(opposed[0], -0.25 * plain[0], atol=1e-7) and torch.allclose(opposed[1], plain[1], atol=1e-7)


def test_the_contrastive_loss_by_hand():
    vectors = torch.tensor([[1.0, 0], [2, 0], [0, 1]])
    assert contrastive_loss(vectors, torch.tensor([0, 0, 1])) == pytest.approx(math.log1p(math.exp(-10)), abs=1e-6)
    assert contrastive_loss(vectors, torch.tensor([0, 1, 0])) == pytest.approx((10 + math.log(2)) / 2, abs=1e-4)
    assert contrastive_loss(vectors, torch.arange(3)) == contrastive_loss(vectors[:1], torch.arange(1)) == 0


def test_outside_training_the_originals_style_is_not_used():
    network, batch = small_network(style=1.0), batch_of([[4, 5, END]] * 8, [[5, END]] * 8)

    def token_losses():
        return {
            torch.manual_seed(0) and float(network(batch | {"style": batch["style"] + shift}).cross_entropy)
            for shift in (0, 3)
        }

    assert len(token_losses()) == 1
    network.train()
    assert len(token_losses()) == 2


def test_nothing_beyond_train_and_val_reaches_a_model(demo_split, tmp_path):
    scrambled = pl.when(pl.col("set").is_in(["train", "val"])).then("original").otherwise(pl.lit("zzz"))
    other = replace(demo_split, items=demo_split.items.with_columns(scrambled))
    first, second = (
        run_training(Context({}, "cpu"), task_of(split, tmp_path / name, model="M3"))
        for name, split in [("a", demo_split), ("b", other)]
    )
    assert (
        first["weights.safetensors"] == second["weights.safetensors"] and first["record.json"] == second["record.json"]
    )
    assert "original" not in INPUTS and len(reconstructed(scratch, first, tmp_path, demo_split.pairs("test")[:2])) == 2


def test_a_model_decodes_the_same_inputs_once(demo_split, tmp_path, monkeypatch):
    calls, pairs = [], demo_split.pairs("val")
    monkeypatch.setattr(layout, "site_store", lambda: tmp_path)
    monkeypatch.setattr(scratch, "reconstruct", lambda *given: calls.append(given) or [("é", -0.1)] * given[2].height)
    run = Run("it", "trained", "", "weights", record={"configuration": {"architecture": {}}})
    assert outputs_of([run], pairs).equals(outputs_of([run], pairs)) and len(calls) == 1
    outputs_of([replace(run, sha256="others")], pairs), outputs_of([run], pairs.with_columns(rewrite=pl.lit("new")))
    assert len(calls) == 3


def test_the_tokeniser_knows_train_alone_and_keeps_placeholders_whole(demo_split, tmp_path):
    task = task_of(demo_split, tmp_path, model="M1")
    course = scratch.course_from_scratch(task)
    other = replace(
        task, validation=task.validation.with_columns(original=pl.lit("qqq " * 99)), canaries=task.canaries.clear()
    )
    assert scratch.course_from_scratch(other).files == course.files
    tokens = Tokeniser(course.files["tokeniser.json"].decode()).encode(["[[CIT1]][[EQ30]]", " the"])
    assert [len(row) for row in tokens] == [2, 1]


def test_all_architectures_get_the_same_batches(demo_split, tmp_path):
    courses = [scratch.course_from_scratch(task_of(demo_split, tmp_path, model=model)) for model in ("M1", "M3")]
    first, second = (
        [rows.tolist() for rows in token_batches(course.training, 400, np.random.default_rng(1))] for course in courses
    )
    assert first == second


def test_an_interrupted_run_ends_with_the_same_weights(demo_split, tmp_path, monkeypatch):
    context, task = Context({}, "cpu"), task_of(demo_split, tmp_path / "cut", model="M3")
    expected, take_step, steps = (
        run_training(context, replace(task, checkpoints=tmp_path / "whole")),
        loop.take_step,
        [],
    )

    def fragile_step(*arguments):
        steps.append(None)
        if len(steps) == 5:
            raise KeyboardInterrupt
        take_step(*arguments)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "take_step", fragile_step)
    with pytest.raises(KeyboardInterrupt):
        run_training(context, task)
    assert run_training(context, task)["weights.safetensors"] == expected["weights.safetensors"] and len(steps) == 7


def test_shares_of_the_data_are_nested_and_an_unseen_variant_is_unseen(demo_split):
    quarter, half, whole = (
        training_pairs(demo_split, blueprint_of(model="M1", share=share))[0] for share in (0.25, 0.5, 1)
    )
    assert set(quarter["passage"]) < set(half["passage"]) and whole.height == demo_split.sets["train"]["pairs"]
    assert [quarter.height, half.height] == pytest.approx([whole.height / 4, whole.height / 2], abs=18)
    for pairs in training_pairs(demo_split, blueprint_of(model="M1", without_variant=True)):
        assert set(pairs["variant"]) == set("ABCD")


def test_every_experiment_loads_at_one_budget_for_all_its_systems():
    for path in STUDY.glob("conf/experiment/*.yaml"):
        experiment = load_experiment(path.stem, "full", STUDY)
        assert all(
            blueprint.editor or blueprint.recipe().steps == experiment.budget.recipe.steps
            for blueprint in experiment.blueprints().values()
        )
        assert experiment.seeds == [1, 2, 3] or not path.stem[1].isdigit()


@pytest.mark.parametrize(
    "system", [{"model": "M2", "without": ["style"]}, {"model": "M1", "tuned": True}, {"model": "B2", "share": 0.5}]
)
def test_a_setting_that_would_do_nothing_is_refused(system):
    with pytest.raises(UserError):
        parse_settings(system, System, "the experiment")


def test_the_calibrations_correlation_is_spearmans():
    values = pl.DataFrame(np.random.default_rng(0).normal(size=(90, 2)).cumsum(axis=1).round(1))
    estimate, low, high = correlation(values.select(pl.all().rank()).to_numpy(), np.arange(90) // 3, 199, 0)
    assert estimate == pytest.approx(spearmanr(values.to_numpy()).statistic) and 0 < low < estimate < high < 1


@pytest.mark.slow
def test_a_pretrained_model_prompted_and_fine_tuned(demo_split, tmp_path):
    import transformers

    from controlarm.studies.rewrites.models import pretrained

    task, pairs = task_of(demo_split, tmp_path / "state", steps=2, model="B2", tuned=True), demo_split.pairs("val")[:2]
    settings = task.blueprint.pretrained.model_copy(update={"prompt": "Translate to German: {rewrite}"})
    configuration = {"pretrained": settings.model_dump()} | pretrained.describe_pretrained(settings)
    short = pairs.with_columns(
        rewrite=pl.Series(["The house is old.", "We have found a very small dog in the garden."])
    )
    found = pretrained.reconstruct(tmp_path, configuration, short, "cpu")
    tokeniser, model = (
        kind.from_pretrained(settings.name) for kind in (transformers.AutoTokenizer, transformers.AutoModelForSeq2SeqLM)
    )
    for rewrite, (output, mean) in zip(short["rewrite"], found, strict=True):
        inputs = tokeniser(f"Translate to German: {rewrite}", return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=40)
        assert output == tokeniser.decode(tokens[0], skip_special_tokens=True)
        assert mean == pytest.approx(-model(**inputs, labels=tokens[:, 1:]).loss.item(), abs=1e-3)
    with pytest.raises(UserError, match="have changed"):
        pretrained.reconstruct(tmp_path, configuration | {"pretrained_sha256": "other"}, short, "cpu")

    task = replace(task, training=task.training[:1], validation=task.validation[:1], checkpoints=None)
    assert json.loads(run_gate(Context({}, "cpu"), task)["gate.json"])["steps"] > 0
    tuned = reconstructed(pretrained, run_training(Context({}, "cpu"), task), tmp_path, short)
    assert all(output and mean < 0 for output, mean in tuned)


@pytest.mark.slow
def test_a_folders_own_settings_do_not_bend_greedy_decoding_and_a_partial_one_is_refused(tmp_path):
    import transformers

    from controlarm.studies.rewrites.models.pretrained import describe_pretrained, load_tunable

    torch.manual_seed(0)
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(vocab_size=40, decoder_start_token_id=0, **sizes)
    )
    found = []
    for name, own in {"plain": {}, "bent": {"no_repeat_ngram_size": 2, "repetition_penalty": 3.0}}.items():
        model.generation_config.update(**own)
        model.save_pretrained(tmp_path / name)
        settings = blueprint_of(model="B2").pretrained.model_copy(update={"name": str(tmp_path / name)})
        found.append(load_tunable(settings).eval().decode([[5, 6, 7, 2]]))
    assert found[0] == found[1] and len(set(found[0][0][0])) < len(found[0][0][0]) - 2

    transformers.T5EncoderModel(model.config).save_pretrained(tmp_path / "half")
    for name, fault in {"plain": "no tokenizer files", "half": "would be random", "absent": "no folder"}.items():
        with pytest.raises(UserError, match=fault):
            describe_pretrained(settings.model_copy(update={"name": str(tmp_path / name)}))


def test_the_network_trains_and_decodes_under_bfloat16():
    network, batch = small_network(**ALL_PARTS), batch_of([[4, 5, END], [6, END]], [[5, END], [6, 5]])
    exact = network(batch).objective.item()
    with torch.autocast("cpu", torch.bfloat16):
        objective = network(batch).objective
        network.train()(batch).objective.backward()
        with torch.no_grad():
            chances = network.eval().next_chances(torch.tensor([1, 1]), network.read(batch["source"], 2))
    assert objective.item() == pytest.approx(exact, rel=0.02) and chances.sum(dim=1).tolist() == pytest.approx([1, 1])
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_the_trail_counts_runs_as_a_plain_search_does():
    generator = np.random.default_rng(0)
    source, written = generator.integers(4, 6, 40).tolist(), [START, *generator.integers(4, 6, 9).tolist()]
    written += source[5:30]
    runs = Trail.start(pad([source])).cues(pad([source]), pad([written]))[0, :, :, 0].expm1().round()
    for step, position in np.ndindex(runs.shape):
        same = [a == b for a, b in zip(written[step::-1], [START, *source][position::-1], strict=False)]
        assert runs[step, position] == [*same, False].index(False)


def test_the_first_weights_of_the_cues_alone_copy_a_text_that_repeats_itself():
    torch.manual_seed(0)
    network, text = (
        Network(replace(blueprint_of(model="M2").architecture(), vocabulary=99)).eval(),
        [7, 8, 9, 7, 8, 9, 7, 20],
    )
    torch.nn.init.zeros_(network.decoder.norm.weight)
    assert decoding.decode_greedily(network, [[*text, *range(30, 90), END]])[0][0] == [*text, *range(30, 90)]


def test_the_warm_up_restores_damaged_rewrites_and_is_not_validated(demo_split, tmp_path):
    task = task_of(demo_split, tmp_path, steps=16, model="M1")
    opening = scratch.course_from_scratch(task).opening
    batch = opening.examples.collate(np.arange(100), np.random.default_rng(0))
    assert opening.steps == 4 and 0.5 < (batch["source"] == batch["target"]).float().mean() < 1
    history = json.loads(run_training(Context({}, "cpu"), task)["record.json"])["history"]
    assert history[0]["step"] == 6


@pytest.mark.slow
def test_the_editor_gains_where_rules_hold_and_copies_where_val_shows_no_gain(demo_split, tmp_path):
    from controlarm.studies.rewrites.models import editor

    task, pairs = task_of(demo_split, None, model="editor"), demo_split.pairs("test")[:30]
    task = replace(
        task, blueprint=task.blueprint.model_copy(update={"editor": Editor(recipe=Recipe(60, 5, 0.01, 512, 30, 2))})
    )
    assert json.loads(run_gate(Context({}, "cpu"), task)["gate.json"])["last_loss"] < 0.05
    outputs = [text for text, _ in reconstructed(editor, run_training(Context({}, "cpu"), task), tmp_path, pairs)]
    edited, copied = (
        score_pairs(texts, pairs["original"].to_list()) for texts in (outputs, pairs["rewrite"].to_list())
    )
    assert edited["chrf"].mean() > copied["chrf"].mean() + 5
    assert not score_pairs(outputs, pairs["rewrite"].to_list())["facts_changed"].sum()
    task = replace(task, validation=task.validation.with_columns(original="rewrite"))
    outputs = [text for text, _ in reconstructed(editor, run_training(Context({}, "cpu"), task), tmp_path, pairs)]
    assert outputs == pairs["rewrite"].to_list()
