"""Train the factorial's encoders and embed with them, as jobs that are kept at this site.

- data/encoders/NAME has weights.safetensors and training.json; data/manifests/NAME.json adds time, energy and versions.
- data/texts/NAME has train_y.npy, validation_y.npy and competence.json.
"""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from controlarm.errors import UserError
from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Job
from controlarm.jobs.runner import run_jobs
from controlarm.pretraining.design import CORPORA, OBJECTIVES, STUDY, Member, Profile, members
from controlarm.pretraining.orders import Embedding, Specification, Training
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.code import code_hash
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import project_root, site_folder

TRAIN_FUNCTION = "controlarm.pretraining.train_job:train_encoder"
EMBED_FUNCTION = "controlarm.pretraining.embed_job:embed_texts"


def train_encoders(profile: Profile, data: Path) -> None:
    arrays = _token_tables(data, "training", "validation")
    code, inputs = _provenance(TRAIN_FUNCTION, arrays)
    # Dask workers need not see this site's folder, so there a kill costs the encoders in hand.
    checkpoints = (
        None if Execution.from_environment().scheduler else site_folder(project_root()) / "checkpoints" / STUDY
    )
    jobs = []
    for member in members(profile):
        specification = _specification(profile, member)
        key = sha256_json([code, inputs, asdict(specification), asdict(member), asdict(profile.training)])
        own = checkpoints and checkpoints / key
        order = Training(
            member.name, specification, member.corpus, member.seed, profile.training, OBJECTIVES, code, own
        )
        jobs.append(Job(member.name, key, STUDY, order))
    for job, folder in zip(jobs, _finish(TRAIN_FUNCTION, jobs, arrays, "encoders"), strict=True):
        for name in "weights.safetensors", "training.json":
            write_bytes(data / "encoders" / job.name / name, (folder / name).read_bytes())
        write_bytes(data / "manifests" / f"{job.name}.json", (folder / "manifest.json").read_bytes())
        if checkpoints:
            shutil.rmtree(checkpoints / job.key, ignore_errors=True)


def embed_with_encoders(profile: Profile, data: Path) -> None:
    arrays = _token_tables(data, "first", "second", "train_y", "validation_y") | {"labels": data / "tokens/labels.npy"}
    code, inputs = _provenance(EMBED_FUNCTION, arrays)
    jobs = []
    for member in members(profile):
        specification, weights = (
            _specification(profile, member),
            data / "encoders" / member.name / "weights.safetensors",
        )
        key = sha256_json([code, inputs, asdict(specification), asdict(member), sha256_file(weights)])
        order = Embedding(specification, member.corpus, member.seed, weights.read_bytes())
        jobs.append(Job(member.name, key, STUDY, order))
    for job, folder in zip(jobs, _finish(EMBED_FUNCTION, jobs, arrays, "embeddings"), strict=True):
        for name in "train_y.npy", "validation_y.npy", "competence.json":
            write_bytes(data / "texts" / job.name / name, (folder / name).read_bytes())


def _specification(profile: Profile, member: Member) -> Specification:
    return Specification(member.objective, profile.tokens.vocabulary, profile.encoder, profile.masked_share)


def _token_tables(data: Path, *names: str) -> dict[str, Path]:
    return {f"{corpus}-{name}": data / "tokens" / corpus / f"{name}.npy" for corpus in CORPORA for name in names}


def _provenance(function: str, arrays: Mapping[str, Path]) -> tuple[str, dict[str, str]]:
    hashes = {name: sha256_file(path) for name, path in arrays.items()}
    return code_hash(project_root(), function.partition(":")[0]), hashes


def _finish(function: str, jobs: Sequence[Job], arrays: Mapping[str, Path], label: str) -> list[Path]:
    """Each job's folder. A factorial that lacks an encoder cannot be analysed, so one failure stops the stage."""
    outcomes = run_jobs(function, jobs, arrays, site_folder(project_root()) / STUDY, label=label)
    if failed := [outcome for outcome in outcomes if outcome.error]:
        raise UserError(
            f"{len(failed)} of the {label} failed, the first being {failed[0].name} ({failed[0].error}); "
            "`dvc repro` retries them alone"
        )
    return [outcome.folder for outcome in outcomes if outcome.folder]
