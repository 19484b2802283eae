import os

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import save_file

from controlarm.embeddings.reduction import reduce_cache, reduce_items
from controlarm.errors import UserError

NAN = float("nan")


def reduced(path, rows):
    reduce_cache(path, rows, path.with_name("out.npy"), path.name)
    return np.load(path.with_name("out.npy"))


def test_texts_count_equally_whatever_their_length_and_padding_not_at_all():
    items = torch.tensor([[[10.0, 0], [0, 1], [NAN, NAN]], [[NAN, NAN], [3, 4], [NAN, NAN]]])
    np.testing.assert_allclose(reduce_items(items, "c"), [[0.5**0.5, 0.5**0.5], [0.6, 0.8]], rtol=1e-6)


def test_the_arithmetic_is_in_the_stored_precision():
    # 3/5 and 4/5 to bfloat16's eight bits.
    assert reduce_items(torch.tensor([[3, 4]], dtype=torch.bfloat16), "c").tolist() == [[154 / 256, 205 / 256]]


def test_every_format_gives_the_same_rows(tmp_path):
    rows = np.random.default_rng(0).standard_normal((5, 3), np.float32)
    torch.save(torch.from_numpy(rows), tmp_path / "a.pt")
    save_file({"embeddings": torch.from_numpy(rows)}, tmp_path / "a.safetensors")
    np.save(tmp_path / "a.npy", rows)
    np.save(tmp_path / "columns.npy", np.asfortranarray(rows))
    pl.DataFrame({"vector": rows.tolist()}).write_parquet(tmp_path / "lists.parquet")
    pl.DataFrame(rows).write_parquet(tmp_path / "wide.parquet")
    for path in list(tmp_path.iterdir()):
        np.testing.assert_allclose(reduced(path, 5), rows / np.linalg.norm(rows, axis=1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "place", "value", "fault"),
    [
        ((9, 4), (7,), NAN, "NaN"),
        ((9, 4), (7,), 0, "zero"),
        ((9, 4), (7, 1), float("inf"), "infinite"),
        ((9, 2, 4), (7,), NAN, "NaN"),
        ((9, 2, 4), (7, 1, 2), NAN, "NaN"),
        ((9, 2, 4), (7, 1), 0, "zero"),
    ],
)
def test_a_bad_row_is_named_with_its_file(tmp_path, monkeypatch, shape, place, value, fault):
    monkeypatch.setattr("controlarm.embeddings.reduction.VALUES_AT_ONCE", 16)
    cache = torch.ones(shape, dtype=torch.bfloat16)
    cache[place] = value
    torch.save(cache, tmp_path / "c.pt")
    with pytest.raises(UserError, match=rf"c\.pt: row 7 .*{fault}"):
        reduced(tmp_path / "c.pt", 9)
    assert not (tmp_path / "out.npy").exists()


def test_a_wrong_row_count_is_refused(tmp_path):
    torch.save(torch.ones(3, 2), tmp_path / "c.pt")
    with pytest.raises(UserError, match=r"c\.pt has 3 rows and the identity table has 4"):
        reduced(tmp_path / "c.pt", 4)


def test_a_pickled_object_is_never_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(MakesFolder(), tmp_path / "c.pt")
    np.save(tmp_path / "c.npy", np.array([MakesFolder()]))
    for name in ("c.pt", "c.npy"):
        with pytest.raises(UserError, match=name):
            reduced(tmp_path / name, 1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", [".pt", ".npy", ".safetensors", ".parquet", ".txt"])
@pytest.mark.parametrize("content", [b"", b"<html>not found</html>"])
def test_a_file_of_another_kind_is_refused(tmp_path, suffix, content):
    (tmp_path / f"c{suffix}").write_bytes(content)
    with pytest.raises(UserError, match=f"c{suffix}"):
        reduced(tmp_path / f"c{suffix}", 1)
