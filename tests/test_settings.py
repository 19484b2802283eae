from pathlib import Path

import pytest

from controlarm.errors import UserError
from controlarm.settings import check_named_files, load_settings, read_yaml
from controlarm.sources.settings import Source


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("world:\n  seed: 1\n  seed: 2", "line 3 repeats the key seed"),
        ("world: {imges: 5}", r"world.imges is not a setting \(did you mean images"),
        ("world: 5", "world must hold KEY: VALUE lines"),
        ("layout: tables", r"source\.yaml: metadata lacks"),
    ],
)
def test_a_slip_in_a_settings_file_is_named(tmp_path, text, message):
    (tmp_path / "source.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_settings(tmp_path / "source.yaml", Source)


def test_a_key_may_override_a_merged_one(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a {x: 1, y: 2}\nb: {<<: *a, x: 3}")
    assert read_yaml(tmp_path / "a.yaml")["b"] == {"x": 3, "y": 2}


def test_an_empty_params_file_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").touch()
    with pytest.raises(UserError, match=r"params\.yaml: the file must hold"):
        check_named_files(tmp_path)
