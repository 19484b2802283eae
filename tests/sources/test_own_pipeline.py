"""The worked example of docs/own-data.md, through the commands that it gives."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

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
