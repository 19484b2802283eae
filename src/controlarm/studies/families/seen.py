"""Whose results somebody could have seen. A family is chosen before any of them, so seeds and settings do not count."""

from collections.abc import Iterator
from pathlib import Path

from controlarm.embeddings.encoders import load_encoder
from controlarm.fits.run import fit_store
from controlarm.fits.seen import outcomes_revealed
from controlarm.jobs.store import stored_jobs
from controlarm.masks.selection import Selection
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.site import project_root
from controlarm.registry.plan import Seen
from controlarm.registry.revisions import all_revisions
from controlarm.settings import parse_settings
from controlarm.sources.settings import Source
from controlarm.studies.families.panel import Member, lineage

NAME = "families"


def outcomes_of(member: Member, selection: Selection) -> set[str]:
    """By its model and by its declared family, so that renaming one of them changes nothing."""
    return {_outcome(selection, member.side, name) for name in (member.lineage, member.family)}


def families_seen(study: Path, source: Source, selection: Selection) -> list[Seen]:
    """In this study, and in runs of the overlap study that embedded the same items with an encoder."""
    root = project_root(study)
    seen = [
        Seen(f"{each.description}, for any seeds of the same families", each.outcomes)
        for each in outcomes_revealed(study, NAME)
    ]
    for name, other in _overlap_sources(root):
        if (other.metadata, other.world) == (source.metadata, source.world):
            for side, encoder in other.encoders.items():
                outcome = _outcome(selection, side, lineage(load_encoder(encoder, root).model))
                seen.append(Seen(f"the overlap study's fits with {encoder}, in {name}", frozenset([outcome])))
    return seen


def _overlap_sources(root: Path) -> Iterator[tuple[str, Source]]:
    runs = {sha256_json(job.tags["data"]): job.tags for job in stored_jobs(fit_store(root)) if "study" not in job.tags}
    for tags in runs.values():
        yield f"the source {tags['source']}", parse_settings(tags["data"], Source, tags["source"])
    for revision in all_revisions(root):
        if revision.study == "overlap" and revision.outcomes:
            yield f"the revision {revision.name}", parse_settings(revision.settings["data"], Source, revision.name)


def _outcome(selection: Selection, side: str, name: str) -> str:
    return sha256_json([NAME, selection.row_identity_sha256, side, name])
