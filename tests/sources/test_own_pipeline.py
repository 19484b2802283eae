"""The worked example of docs/own-data.md, through the commands that it gives."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.embeddings.tiny import picture, tiny_entry

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs/own-data.md"


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_worked_example(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}", prepend=":")
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    controlarm, study = ("-c", "from controlarm.cli.main import main; main()"), tmp_path / "study"
    python(tmp_path, "-c", re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    python(tmp_path, *controlarm, "init", "study")
    python(study, *controlarm, "source", "add", "speech", "../speech")
    (study / "params.yaml").write_text("revision: baseline\nsource: speech\nprofile: smoke\n")
    python(study, "-m", "dvc", "repro")

    def rows(variant):
        return json.loads((study / f"data/masks/{variant}.json").read_text())["train_y_indices"]

    assert rows("original") == list(range(700))
    assert rows("validation_clean") == [*range(200), *range(300, 700)]
    assert rows("fully_dedup") == list(range(300, 700))
    summary = json.loads((study / "metrics/summary.json").read_text())
    assert (summary["status"], summary["fits_ok"], summary["fits_failed"]) == ("ok", 5, 0)
    assert (study / "plots/report.html").is_file()


def test_images_and_a_captions_file_give_a_report_in_three_commands(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}", prepend=":")
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    (tmp_path / "flickr/Images").mkdir(parents=True)
    for number in range(100):
        picture(number).save(tmp_path / f"flickr/Images/{number * 7919}_ab.jpg")
    captions = [f"{number * 7919}_ab.jpg,Scene {number} said {turn} ." for number in range(100) for turn in range(3)]
    (tmp_path / "flickr/captions.txt").write_text("\n".join(["image,caption", *captions]))
    controlarm, study = ("-c", "from controlarm.cli.main import main; main()"), tmp_path / "study"
    python(tmp_path, *controlarm, "init", "study")
    stand_ins = {kind: tiny_entry(kind, tmp_path / kind) for kind in ("vit", "bert")}  # for the pretrained models
    (study / "conf/encoders.yaml").write_text(json.dumps(stand_ins))
    options = "--captions", "captions.txt", "--x-encoder", "vit", "--y-encoder", "bert", "--use"
    python(study, *controlarm, "source", "add", "flickr", "../flickr", *options)
    python(study, "-m", "dvc", "repro")
    assert np.load(study / "data/embeddings/validation_y/cache.npy").shape == (20, 3, 16)
    masks = [json.loads((study / f"data/masks/{name}.json").read_text()) for name in ("original", "fully_dedup")]
    assert [len(mask["train_y_indices"]) for mask in masks] == [3 * 55, 3 * 40]
    assert json.loads((study / "metrics/summary.json").read_text())["status"] == "ok"
    assert (study / "plots/report.html").is_file()
