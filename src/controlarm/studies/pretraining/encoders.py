"""Train the factorial's encoders and embed with them, as jobs that are kept at this site.

- data/encoders/NAME has weights.safetensors and training.json; data/manifests/NAME.json adds time, energy and versions.
- data/texts/NAME has train_y.npy, validation_y.npy and competence.json.
"""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from controlarm.errors import UserError
from controlarm.jobs.job import Job
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.code import code_hash
from controlarm.provenance.formats import read_json, write_json
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import project_root, site_folder
from controlarm.studies.pretraining.design import CORPORA, NAME, OBJECTIVES, Member, Profile, members
from controlarm.studies.pretraining.elsewhere import imported, mark_elsewhere, trained_elsewhere
from controlarm.studies.pretraining.orders import Embedding, Specification, Training
from controlarm.training.jobs import checkpoint_folder, finish_jobs

KEYS = "keys.json"
TRAIN_FUNCTION = "controlarm.studies.pretraining.train_job:train_encoder"
EMBED_FUNCTION = "controlarm.studies.pretraining.embed_job:embed_texts"


def _training_jobs(profile: Profile, data: Path) -> tuple[list[Job], dict[str, Path]]:
    arrays = _token_tables(data, "training", "validation")
    code, inputs = _provenance(TRAIN_FUNCTION, arrays)
    jobs = []
    for member in members(profile):
        specification = _specification(profile, member)
        key = sha256_json([code, inputs, asdict(specification), asdict(member), asdict(profile.training)])
        own = checkpoint_folder(_store(), key)
        order = Training(
            member.name, specification, member.corpus, member.seed, profile.training, OBJECTIVES, code, own
        )
        jobs.append(Job(member.name, key, NAME, order))
    return jobs, arrays


def train_encoders(profile: Profile, data: Path) -> None:
    if trained_elsewhere(data):
        mark_elsewhere(data / "encoders", data / "manifests")
        return
    jobs, arrays = _training_jobs(profile, data)
    for job, folder in zip(jobs, finish_jobs(TRAIN_FUNCTION, jobs, arrays, _store(), "encoders"), strict=True):
        for name in "weights.safetensors", "training.json":
            write_bytes(data / "encoders" / job.name / name, (folder / name).read_bytes())
        write_bytes(data / "manifests" / f"{job.name}.json", (folder / "manifest.json").read_bytes())
        if job.arguments.checkpoints:
            shutil.rmtree(job.arguments.checkpoints, ignore_errors=True)
    write_json(data / "encoders" / KEYS, [job.key for job in jobs])


def _embedding_jobs(profile: Profile, data: Path) -> tuple[list[Job], dict[str, Path]]:
    arrays = _token_tables(data, "first", "second", "train_y", "validation_y") | {"labels": data / "tokens/labels.npy"}
    code, inputs = _provenance(EMBED_FUNCTION, arrays)
    jobs = []
    for member in members(profile):
        specification = _specification(profile, member)
        weights = data / "encoders" / member.name / "weights.safetensors"
        key = sha256_json([code, inputs, asdict(specification), asdict(member), sha256_file(weights)])
        order = Embedding(specification, member.corpus, member.seed, weights.read_bytes())
        jobs.append(Job(member.name, key, NAME, order))
    return jobs, arrays


def embed_with_encoders(profile: Profile, data: Path) -> None:
    if trained_elsewhere(data):
        for place, path in imported(data).items():
            write_bytes(place, path.read_bytes())
        return
    jobs, arrays = _embedding_jobs(profile, data)
    for job, folder in zip(jobs, finish_jobs(EMBED_FUNCTION, jobs, arrays, _store(), "embeddings"), strict=True):
        for name in "train_y.npy", "validation_y.npy", "competence.json":
            write_bytes(data / "texts" / job.name / name, (folder / name).read_bytes())
    write_json(data / "texts" / KEYS, [job.key for job in jobs])


def require_encoders(profile: Profile, data: Path) -> None:
    """Refuse encoders or embeddings that other settings, tokens or code made."""
    if trained_elsewhere(data):
        copies = imported(data).items()
        stale = (place for place, path in copies if not place.exists() or sha256_file(place) != sha256_file(path))
    else:
        made = (data / "encoders", _training_jobs), (data / "texts", _embedding_jobs)
        stale = (
            folder
            for folder, jobs_of in made
            if not (folder / KEYS).exists()
            or read_json(folder / KEYS) != [job.key for job in jobs_of(profile, data)[0]]
        )
    if first := next(stale, None):
        raise UserError(f"{first} is not what the present settings, data and code call for; run `dvc repro`")


def _specification(profile: Profile, member: Member) -> Specification:
    return Specification(member.objective, profile.tokens.vocabulary, profile.encoder, profile.masked_share)


def _token_tables(data: Path, *names: str) -> dict[str, Path]:
    return {f"{corpus}-{name}": data / "tokens" / corpus / f"{name}.npy" for corpus in CORPORA for name in names}


def _provenance(function: str, arrays: Mapping[str, Path]) -> tuple[str, dict[str, str]]:
    hashes = {name: sha256_file(path) for name, path in arrays.items()}
    return code_hash(project_root(), function.partition(":")[0]), hashes


def _store() -> Path:
    return site_folder(project_root()) / NAME
