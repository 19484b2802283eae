"""Copy the pipeline and this package's source into a study, whose stages run that frozen copy."""

import shutil
from pathlib import Path

from controlarm.cli.template import IN_WHEEL, PIPELINE, SETTINGS, template_files

PACKAGE = Path(__file__).resolve().parents[1]
# In a wheel the files lie inside the package; in a checkout, at the top of the repository.
TEMPLATE = PACKAGE / IN_WHEEL if (PACKAGE / IN_WHEEL).is_dir() else PACKAGE.parents[1]
SET_ASIDE = """
# To use a further study, delete its line. Until then DVC leaves it out of its tables and warnings.
"""


def set_further_studies_aside(study: Path) -> None:
    pipelines = template_files(study, ("studies/*/dvc.yaml",))
    with (study / ".dvcignore").open("a", encoding="utf-8") as ignored:
        ignored.write(SET_ASIDE + "".join(f"/{name}\n" for name in pipelines))


def install_files(study: Path) -> None:
    """Replace the study's pipeline and code, and add the settings files that it lacks."""
    for path in template_files(study, PIPELINE).values():
        path.unlink()
    shutil.rmtree(study / "src/controlarm", ignore_errors=True)
    shutil.copytree(PACKAGE, study / "src/controlarm", ignore=shutil.ignore_patterns("__pycache__", IN_WHEEL))
    for name, path in template_files(TEMPLATE, PIPELINE + SETTINGS).items():
        if not (study / name).exists():
            (study / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, study / name)
