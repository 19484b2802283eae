"""Embeddings of the images behind the training texts, in the space of the x caches."""

import sys
from pathlib import Path, PurePosixPath

import yaml

from controlarm.embeddings.encoders import load_encoder
from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import project_root, site_folder
from controlarm.settings import read_yaml
from controlarm.sources.embeddings import write_drawn, write_encoded, write_reduced
from controlarm.sources.files import has_folder, locate, source_folder
from controlarm.sources.reduced import write_ids
from controlarm.sources.settings import PinnedFile, RevisionFile, Source
from controlarm.sources.world import draw_text_images

RECORDED = "conf/recorded.yaml"


def write_text_images(source: Source, item_ids: list[str], folder: Path) -> None:
    """As `write_embeddings` does for a role."""
    if name := source.encoder_of("train_x"):
        encoder = load_encoder(name, project_root())
        if not encoder.image:  # texts that read alike need not describe one scene
            raise UserError(f"near-duplicates are found by images, and {name} encodes texts; turn `cosine` off")
        write_encoded(source, "train_y", encoder, len(item_ids), folder)
        write_ids(item_ids, folder)
    elif source.world:
        write_drawn(draw_text_images(source.world), "the generated text_images cache", folder)
    elif source.text_images:
        _write_cached(source, source.text_images, len(item_ids), folder)
    else:
        raise UserError(
            f"the cosine detector needs embeddings of the images behind the training texts, and {source.name} has "
            "none; add a text_images cache, or those images and an x encoder, as docs/near-duplicates.md says"
        )


def _write_cached(source: Source, file: RevisionFile, rows: int, folder: Path) -> None:
    site = site_folder(project_root())
    record = site.parent / RECORDED  # in the study itself, also where DVC runs an experiment in a copy of it
    recorded = (read_yaml(record) if record.exists() else None) or {}
    if sha256 := file.sha256 or recorded.get(file.url):
        pin = PinnedFile(path=file.path, url=file.url, sha256=sha256)
        write_reduced(locate(source, pin), file.path, sha256, rows, folder)
        return
    from controlarm.sources.download import download

    local = has_folder(source)
    cache = (
        source_folder(source.name) / file.path
        if local
        else download(str(file.url), file.path, None, site / "downloads")
    )
    sha256 = sha256_file(cache)
    # Only a file that proves to be a cache of these rows is recorded: a proxy's error page must not become the pin.
    write_reduced(cache, file.path, sha256, rows, folder)
    if not local:
        cache.replace(cache.with_name(sha256 + PurePosixPath(file.path).suffix))
    write_text(record, "# The SHA-256 of each URL's first download.\n" + yaml.safe_dump(recorded | {file.url: sha256}))
    print(f"Recorded the SHA-256 of {file.path} in {RECORDED}. Commit that file.", file=sys.stderr)
