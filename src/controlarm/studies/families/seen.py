"""Whose results somebody could have seen. A family is chosen before any of them, so seeds and settings do not count."""

from collections.abc import Iterable

from controlarm.embeddings.encoders import load_encoder
from controlarm.errors import UserError
from controlarm.fits.seen import Data, Topic, runs_seen
from controlarm.provenance.site import project_root
from controlarm.registry.history import Run
from controlarm.registry.plan import Seen
from controlarm.studies.families.panel import Member, lineage

NAME = "families"


def topics_of(members: Iterable[Member]) -> list[Topic]:
    """By its model and by its declared family, so that renaming one of them changes nothing."""
    return [[NAME, member.side, name] for member in members for name in (member.lineage, member.family)]


def families_seen(data: Data, topics: list[Topic]) -> list[Seen]:
    """In this study, and in runs of the overlap study that embedded the same items with an encoder."""

    def model_of(encoder: str) -> str:
        try:
            return load_encoder(encoder, project_root(data.folder)).model
        except UserError:  # its entry has been deleted since that run
            return encoder

    def shows(run: Run) -> list[Topic]:
        if run.study != NAME:
            return [[NAME, side, lineage(model_of(name))] for side, name in run.source.get("encoders", {}).items()]
        if run.topics is not None:
            return run.topics
        # Git has only ids. They settle it for these very rows; on other rows, any family may have been among them.
        return [] if data.has_rows_of(run) else topics

    return runs_seen(data, NAME, topics, shows)
