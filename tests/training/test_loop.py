import dataclasses
import math
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from controlarm.errors import UserError
from controlarm.provenance.formats import json_bytes
from controlarm.training import loop
from controlarm.training.batches import Examples, token_batches
from controlarm.training.gate import overfit_gate
from controlarm.training.loop import train, validation_loss
from controlarm.training.loss import Loss, token_loss
from controlarm.training.steps import make_optimiser, precision, training_device
from controlarm.training.weights import load_weights, weights_bytes
from tests.training import toy
from tests.training.toy import DEVICES

CPU = torch.device("cpu")
TRAINING, VALIDATION = toy.examples(100, 0), toy.examples(30, 1)


def test_schedule_at_its_boundaries():
    recipe = toy.run(steps=110, warmup_steps=10, learning_rate=2.0).recipe
    expected = {0: 0.2, 8: 1.8, 9: 2.0, 10: 2.0, 60: 1.1, 110: 0.2, 500: 0.2}
    expected |= {11: 0.2 + 0.9 * (1 + math.cos(math.pi / 100)), 109: 0.2 + 0.9 * (1 - math.cos(math.pi / 100))}
    assert {step: recipe.learning_rate_at(step) for step in expected} == pytest.approx(expected, rel=1e-12)
    assert toy.run(warmup_steps=0).recipe.learning_rate_at(0) == pytest.approx(0.01)


@pytest.mark.parametrize("fault", [{"steps": 0}, {"warmup_steps": 24}, {"learning_rate": math.nan}, {"patience": 0}])
def test_bad_recipes_are_refused(fault):
    with pytest.raises(UserError, match=next(iter(fault))):
        toy.run(**fault)


def test_only_matrices_and_embeddings_decay():
    model = toy.Reverser()
    names = {id(parameter): name for name, parameter in model.named_parameters()}
    groups = make_optimiser(model, 0.1).param_groups
    decay = {names[id(parameter)]: group["weight_decay"] for group in groups for parameter in group["params"]}
    assert decay == {name: 0.0 if "norm" in name or name.endswith("bias") else 0.1 for name in names.values()}


def test_steps_match_adamw_written_out_by_hand():
    class Quadratic(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.bias = torch.nn.Parameter(torch.ones(1, 1)), torch.nn.Parameter(torch.full((1,), -0.5))

        def forward(self, batch):
            value = self.weight.square().sum() + self.bias.square().sum()
            return Loss(value, value.detach(), 1)

    run = toy.run(steps=12, learning_rate=0.12, weight_decay=0.3, validate_every=12)
    values, first, second, clipped = np.array([1.0, -0.5]), 0, 0, []
    for step in range(12):
        rate, norm = run.recipe.learning_rate_at(step), np.linalg.norm(2 * values)
        gradient = 2 * values / max(1, norm)
        clipped.append(norm > 1)
        first, second = 0.9 * first + 0.1 * gradient, 0.98 * second + 0.02 * gradient**2
        change = first / (1 - 0.9 ** (step + 1)) / np.sqrt(second / (1 - 0.98 ** (step + 1)))
        values = values * (1 - rate * np.array([0.3, 0])) - rate * change
    model = train(run, Quadratic, TRAINING, VALIDATION).model
    assert any(clipped) and not all(clipped)
    assert [model.weight.item(), model.bias.item()] == pytest.approx(values, abs=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_batches_keep_the_budget_and_the_groups(seed):
    rng = np.random.default_rng(seed)
    lengths, groups = rng.integers(1, 30, (200, 2)), rng.integers(0, 60, 200) * 7 if seed % 2 else None
    budget = int(rng.integers(58, 600))
    batches = token_batches(Examples(lengths, None, "", groups), budget, rng)
    assert sorted(np.concatenate(batches)) == list(range(200))
    assert all(0 < len(rows) * lengths[rows].max(axis=0).sum() <= budget for rows in batches)
    for group in [] if groups is None else set(groups):
        members = lengths[groups == group]
        if len(members) * members.max(axis=0).sum() <= budget:
            assert sum(group in groups[rows] for rows in batches) == 1


def test_an_example_past_the_budget_is_refused():
    with pytest.raises(UserError, match="13 tokens and batch_tokens is 12"):
        train(toy.run(batch_tokens=12), toy.Reverser, TRAINING, VALIDATION)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_loss_and_gradient_equal_torchs_own_and_the_monitored_loss_is_unsmoothed(smoothing):
    logits, targets = torch.linspace(0, 99, 45).sin().view(9, 5).requires_grad_(), torch.arange(9) % 5
    loss, reference = token_loss(logits, targets, smoothing), torch.nn.functional.cross_entropy
    expected = reference(logits, targets, label_smoothing=smoothing)
    torch.testing.assert_close(loss.objective, expected)
    torch.testing.assert_close(*(torch.autograd.grad(3 * value, logits) for value in (loss.objective, expected)))
    torch.testing.assert_close(loss.cross_entropy, reference(logits, targets, reduction="sum"))


def test_early_stopping_keeps_the_best_weights():
    few = toy.examples(6, 0)
    trained = train(toy.run(steps=400, patience=2), lambda: toy.Reverser(smoothing=0.1), few, VALIDATION)
    record, restored = trained.record, toy.Reverser()
    load_weights(restored, weights_bytes(trained.model))
    losses = [entry["validation_loss"] for entry in record["history"]]
    assert record["stopped_early"] and record["steps"] == record["best_step"] + 10
    assert validation_loss(restored, VALIDATION, 128, CPU) == min(losses) < losses[-1]
    assert record["tokens"] == record["steps"] * few.lengths.sum()
    assert record["flops_6nd"] == 6 * sum(map(torch.numel, restored.parameters())) * record["tokens"]
    assert trained.manifest["energy_joules"] == "not measured" and trained.manifest["seconds"] > 0


@pytest.mark.parametrize("device", DEVICES)
def test_bfloat16_on_a_gpu_only(device):
    seen = set()

    def build():
        model = toy.Reverser()
        model.encoder.layers[0].feed_in.register_forward_hook(lambda _, __, output: seen.add(output.dtype))
        return model

    trained = train(toy.run(steps=5), build, TRAINING, VALIDATION, device)
    assert seen == {torch.bfloat16 if device == "cuda" else torch.float32}
    assert {parameter.dtype for parameter in trained.model.parameters()} == {torch.float32}


def counted(calls, stop_at=None):
    def collate(rows, rng):
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        calls.append(rows)
        return TRAINING.collate(rows, rng)

    return dataclasses.replace(TRAINING, collate=collate)


def result(run, training=TRAINING, device="cpu", checkpoints=None):
    trained = train(run, toy.Reverser, training, VALIDATION, device, checkpoints)
    return weights_bytes(trained.model), json_bytes(trained.record)


@pytest.mark.parametrize("device", DEVICES)
def test_resuming_gives_the_same_bytes_and_repeats_no_step(device, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    expected, calls = result(toy.run(), device=device), []
    for stop_at in (3, 10, 17):
        with pytest.raises(KeyboardInterrupt):
            result(toy.run(), counted(calls, stop_at), device, tmp_path)
    for _ in range(2):
        assert result(toy.run(), counted(calls), device, tmp_path) == expected
    assert len(calls) == 24
    assert result(toy.run(seed=2), TRAINING, device, tmp_path)[0] != expected[0]


def test_a_damaged_checkpoint_is_not_used(tmp_path):
    expected = result(toy.run(steps=5), checkpoints=tmp_path)
    (path,) = tmp_path.iterdir()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert result(toy.run(steps=5), checkpoints=tmp_path) == expected


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_resuming_after_a_kill_in_another_process(device, tmp_path):
    script = f"""
import dataclasses, os, pathlib, sys
sys.path[:0] = {sys.path!r}
from tests.training.test_loop import TRAINING, loop, result, toy
loop.SECONDS_BETWEEN_CHECKPOINTS, steps = 0, iter(range(99))
def collate(rows, rng):
    return os.kill(os.getpid(), 9) if next(steps) == 13 else TRAINING.collate(rows, rng)
loop.torch.set_num_threads({torch.get_num_threads()})
result(toy.run(), dataclasses.replace(TRAINING, collate=collate), {device!r}, pathlib.Path({str(tmp_path)!r}))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    calls = []
    assert result(toy.run(), counted(calls), device, tmp_path) == result(toy.run(), device=device)
    assert len(calls) == 24 - 13


@pytest.mark.parametrize("device", DEVICES)
def test_the_callers_generator_and_settings_are_left_alone(device):
    generators = {torch, torch.cuda if device == "cuda" else torch}
    before = [generator.get_rng_state() for generator in generators]
    result(toy.run(steps=5), device=device)
    assert all(map(torch.equal, (generator.get_rng_state() for generator in generators), before))
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_model_too_large_for_the_memory_is_a_plain_error():
    with pytest.raises(UserError, match="cpu has too little free memory"):
        train(toy.run(), lambda: torch.nn.Linear(2**29, 2**29), TRAINING, VALIDATION)


def test_divergence_is_an_error():
    with pytest.raises(UserError, match="toy diverged"):
        result(toy.run(learning_rate=1e30))


@pytest.mark.parametrize("device", DEVICES)
def test_the_gate_passes_a_sound_model_and_refuses_one_that_ignores_its_source(device):
    batch = TRAINING.collate(np.arange(8), None)
    gate = overfit_gate("toy", toy.Reverser, batch, device)
    assert gate.first_loss > 2 and gate.last_loss < 0.05
    with pytest.raises(UserError, match="blind failed the one-batch overfit gate"):
        overfit_gate("blind", toy.Reverser, batch | {"source": torch.full((8, 1), 5)}, device)


def test_mps_is_taken_where_there_is_one_and_stays_in_float32(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(UserError, match="no device 'mps'"):
        training_device("mps")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    with precision(training_device("mps")):
        assert not torch.is_autocast_enabled("mps")
