"""Results stay right where torch, the processor or the file system is not as expected."""

import os
import subprocess
import sys

import pytest
import torch

from controlarm.arrays import rows, torch_private

SATURATING = """
import numpy as np
from controlarm.retrieval import rank_partners

random = np.random.default_rng(0)
gallery = random.choice(np.float32([-1, 1]), (1100, 128)) * random.uniform(0.9, 1, (1100, 128)).astype("f4")
queries = np.where(random.random(gallery.shape) < 0.35, -gallery, gallery)
scores = queries.astype(float) @ gallery.astype(float).T
assert (rank_partners(queries, gallery, np.arange(1100)).higher == (scores > scores.diagonal()[:, None]).sum(1)).all()
"""

READ_ONLY = """
import tempfile

def refuse(*args, **options):
    raise PermissionError(30, "Read-only file system")

tempfile.TemporaryFile = refuse  # how numba tries each place; permissions would not stop root
from controlarm.align import prepare, sides

assert sides._centre_and_scale.stats.cache_path is None
assert prepare([[1.0, 0], [3, 0]]).rows.tolist() == [[-1, 0], [1, 0]]
"""


@pytest.mark.parametrize(
    ("script", "settings"), [(SATURATING, {"ONEDNN_MAX_CPU_ISA": "AVX2"}), (READ_ONLY, {})], ids=["AVX2", "read-only"]
)
def test_in_a_process_of_its_own(script, settings):
    settings = os.environ | settings | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], env=settings, check=True)


@pytest.fixture
def unchecked():
    def forget():
        for check in torch_private.int8_is_exact, torch_private._linear_works, torch_private._packing_works:
            check.cache_clear()
        rows._best_device.cache_clear()

    forget()
    yield
    forget()


def gone(*arguments, **options):
    raise AttributeError


@pytest.mark.parametrize("name", ["_linear_pointwise", "_reorder_linear_weight"])
@pytest.mark.parametrize("stand_in", [gone, lambda first, *rest: first * 0])
def test_a_missing_or_wrong_linear_call_gives_way(monkeypatch, unchecked, name, stand_in):
    monkeypatch.setattr(torch.ops.mkldnn, name, stand_in)
    x, weight, bias = torch.arange(12.0).view(3, 4), torch.arange(8.0).view(2, 4), torch.ones(2)
    assert torch.equal(torch_private.onednn_linear(x, torch_private.onednn_packed(weight), bias), x @ weight.T + 1)


@pytest.mark.parametrize("width", [1, 200])
@pytest.mark.parametrize("stand_in", [torch._int_mm, gone, lambda left, right, out: out.fill_(32767)])
def test_a_missing_or_wrong_8_bit_product_gives_way(monkeypatch, unchecked, stand_in, width):
    monkeypatch.setattr(torch, "_int_mm", stand_in)
    codes = torch.randint(-127, 128, (40, width), generator=torch.Generator().manual_seed(0))
    torch_private.int8_product(codes.char(), codes.char().T, out := torch.empty(40, 40, dtype=torch.int32))
    assert torch.equal(out.long(), codes @ codes.T)


def test_auto_passes_over_a_card_that_torch_has_no_code_for(monkeypatch, unchecked):
    def ones(size, device):
        raise RuntimeError("CUDA error: no kernel image is available\nand much more")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.warns(UserWarning, match=r"no kernel image is available\); running on the CPU"):
        assert rows.choose_device("auto").type == "cpu"
