"""Where the stages keep what they make, relative to the study's folder."""

from pathlib import Path

from controlarm.errors import UserError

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
SCORED = Path("metrics/schedule.json")  # where the registry looks for scored outcomes in git's history
SUMMARY = Path("metrics/summary.json")
REGISTRATION = Path("registration")

DEVELOPMENT, CONFIRMATORY = PHASES = "development", "confirmatory"


def scores_file(phase: str) -> Path:
    return DATA / f"scores/{phase}.parquet"


def made(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} has not been made yet; run `dvc repro` in studies/rewrites first")
    return path
