"""The README's and the guide's commands and code, as a newcomer would type them."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

import polars as pl
import pytest

from tests.embeddings.tiny import picture
from tests.study import REPOSITORY, Study

pytestmark = pytest.mark.slow


def blocks(page):
    return re.findall(r"(?s)```(\w+)\n(.*?)```", (REPOSITORY / page).read_text("utf-8"))


def as_shell(language, text):
    if language == "sh":
        return text
    if named := re.match(r"# (\S+)\n", text):
        return f"cat > {named[1]} <<'END'\n{text}END\n"
    return f"python <<'END'\n{text}END\n"


def run_script(script, folder):
    """The output of a script that must succeed. What it leaves running in the background is stopped."""
    with (folder / "log").open("w") as log:
        options = {"cwd": folder, "env": Study(folder).environment(), "stdout": log, "stderr": log}
        shell = subprocess.Popen(["bash", "-ec", script], stdin=subprocess.DEVNULL, start_new_session=True, **options)
        status = shell.wait()
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)
    assert status == 0, (folder / "log").read_text()
    return (folder / "log").read_text()


def test_the_readmes_examples_print_what_it_shows(tmp_path, real_data):
    for file in (real_data / "text-leaks").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    found = dict(blocks("README.md"))
    command, shown = found["console"].removeprefix("$ ").split("\n", 1)
    assert shown in run_script(command, tmp_path)
    assert found["text"] in run_script(as_shell("python", found["python"]), tmp_path)


def test_the_guide_leads_from_a_table_to_an_effect_and_from_images_to_a_report(tmp_path, real_data):
    rows = pl.read_parquet(real_data / "text-leaks/ade.parquet").sample(fraction=1, shuffle=True, seed=0)
    rows = rows.filter(pl.col("text").str.len_chars() % 8 == 0).select("text", "label")  # copies stay together
    rows[600:].write_csv(tmp_path / "train.csv")
    rows[:600].write_csv(tmp_path / "test.csv")
    (tmp_path / "photos").mkdir()
    for number in range(100):
        picture(number).save(tmp_path / f"photos/{number}.jpg")
    captions = [(f"{number}.jpg", f"Scene {number}, seen {turn} times.") for number in range(100) for turn in range(2)]
    pl.DataFrame(captions, ["image", "caption"], orient="row").write_csv(tmp_path / "photos/captions.csv")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = str(unused.getsockname()[1])

    # `a && b` would hide a's failure from `bash -e`.
    script = "".join(as_shell(*block) for block in blocks("docs/guide.md")).replace(" && ", "\n")
    output = run_script(script.replace("s3://BUCKET/FOLDER", str(tmp_path / "remote")).replace("8786", port), tmp_path)
    assert re.search(r"Removing the \d+ leaked rows .* more than removing as much at random", output)
    assert "aligner.clusters: 10 -> 8" in output
    study, other = Study(tmp_path / "study"), Study(tmp_path / "other-site")
    assert study.json("studies/leakage/metrics/summary.json")["evidence"] == "confirmatory"
    assert study.json("metrics/summary.json")["evidence"] == "pilot"
    assert other.json("data/records/original/seed-0.json")["execution"]["backend"] == "dask"
