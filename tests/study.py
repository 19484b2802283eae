"""A study made by `controlarm init`, driven as a user drives it."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

REPOSITORY = Path(__file__).resolve().parents[1]
SMALL_WORLD = {"images": 400, "texts": 400, "validation": 200, "image_width": 24, "text_width": 16}
FURTHER_STUDIES = "families", "pretraining", "rewrites"
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in [("NAME", "test"), ("EMAIL", "test@localhost")]
}


@dataclass(frozen=True)
class Study:
    root: Path
    python: Path = Path(sys.executable)

    def environment(self, **more):
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("CONTROLARM_", "DVC_", "AWS_"))
        }
        path = f"{self.python.parent}{os.pathsep}{os.environ['PATH']}"
        return (
            inherited | IDENTITY | {"PATH": path, "CONTROLARM_WORKERS": "1", "AWS_EC2_METADATA_DISABLED": "true"} | more
        )

    def run(self, *command, ok=True, folder="", **environment):
        """The output of a command, which must succeed, or else fail without a traceback."""
        done = subprocess.run(
            [*map(str, command)],
            cwd=self.root / folder,
            env=self.environment(**environment),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert ok in (None, done.returncode == 0), done.stdout
        assert "Traceback" not in done.stdout or "--json" in command, done.stdout
        return done.stdout

    def repro(self, *targets, **options):
        """The names of the stages that ran, apart from those that always do."""
        return set(re.findall(r"Running stage '([^']+)'", self.run("dvc", "repro", *targets, **options))) - {
            "code",
            "record",
        }

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--allow-empty", "--message", "Work")

    def json(self, path):
        return json.loads((self.root / path).read_bytes())

    def set(self, path, **values):
        """Change a YAML file; a dict updates the section of that name."""
        settings = yaml.safe_load((self.root / path).read_bytes())
        for key, value in values.items():
            settings[key] = (settings.get(key) or {}) | value if isinstance(value, dict) else value
        (self.root / path).write_text(yaml.safe_dump(settings, sort_keys=False))

    def edit(self, path, old, new):
        text = (self.root / path).read_text("utf-8")
        assert old in text
        (self.root / path).write_text(text.replace(old, new, 1), "utf-8")

    def stored_fits(self):
        return {path.parent.name: path.stat().st_mtime_ns for path in self.root.glob(".controlarm/fits/*/map.npz")}


def new_study(root, further_studies=True):
    """`further_studies` is True for all, False for none, or their names."""
    Study(root.parent).run("controlarm", "init", root)
    study = Study(root)
    for kernel in REPOSITORY.glob("src/controlarm/*/__pycache__/*.nb[ic]"):  # spares numba's first compilation
        (root / kernel.relative_to(REPOSITORY)).parent.mkdir(exist_ok=True)
        shutil.copy(kernel, root / kernel.relative_to(REPOSITORY))
    if further_studies:
        for name in FURTHER_STUDIES if further_studies is True else further_studies:
            study.run("controlarm", "add", name)
        study.commit()
    return study
