"""Register and run a study on a synthetic world with a planted leak, and keep its report beside the pilot's."""

import shutil
import tempfile
from pathlib import Path

import click
import yaml

from tests.study import REPOSITORY, new_study

# Two thirds of the texts describe a training image, and the rows are too few and too noisy to align well without them.
WORLD = {"images": 300, "texts": 450, "validation": 400, "validation_overlap": 0.05, "training_overlap": 0.65}
WORLD |= {"image_width": 32, "text_width": 24, "scene_width": 24, "detail": 0.9, "noise": 0.35}
PROFILE = {
    "fit_seeds": list(range(100, 115)),
    "selection_seeds": list(range(1000, 1005)),
    "aligner": {"clusters": 10, "iterations": 30},
}
KEPT = {"report.html": "planted-leak.html", "headline.png": "planted-leak.png"}


@click.command(help=__doc__)
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder in which to leave the study.")
def main(keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        study = new_study(keep.resolve() if keep else Path(scratch, "study"), further_studies=False)
        (study.root / "conf/source/planted-leak.yaml").write_text(yaml.safe_dump({"world": WORLD}))
        study.set("params.yaml", source="planted-leak", profile="confirmatory")
        study.set("conf/profile/confirmatory.yaml", **PROFILE)
        study.run("controlarm", "precision")
        study.run("controlarm", "lock", "--accept-margin", "0.02", "--reason", "The protocol's margin.")
        study.commit()
        study.repro()
        for name, kept in KEPT.items():
            shutil.copy(study.root / "plots" / name, REPOSITORY / "plots" / kept)
    click.echo("The report is plots/planted-leak.html")


if __name__ == "__main__":
    main()
