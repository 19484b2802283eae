"""Where the stages keep what they make, relative to the study's folder."""

from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.site import project_root, site_folder

STUDY = Path("studies/rewrites")
DATA = Path("data")
PAIRS = DATA / "corpus/pairs.parquet"
QUARANTINE = DATA / "corpus/quarantine.parquet"
ITEMS = DATA / "split/items.parquet"
SETS = DATA / "split/sets.json"
SPLIT_AUDIT = DATA / "split_audit.json"
SYSTEMS = DATA / "systems"
MANIFESTS = DATA / "manifests"
PLAN = DATA / "plan.json"
FINDINGS = DATA / "findings"
SAMPLES = DATA / "samples"
REGISTRATION = Path("registration")
SEEN = Path("seen")

DEVELOPMENT, CONFIRMATORY = PHASES = "development", "confirmatory"


def scores_file(phase: str) -> Path:
    return DATA / f"scores/{phase}.parquet"


def site_store() -> Path:
    return site_folder(project_root()) / STUDY.name


def lasting_study() -> Path:
    """The study's own folder, also where DVC runs an experiment in a copy of it."""
    return site_folder(project_root()).parent / STUDY


def made(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} has not been made yet; run `dvc repro` in studies/rewrites first")
    return path
