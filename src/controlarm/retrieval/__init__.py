"""Ranks of true partners, and the metrics computed from them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from controlarm.retrieval.ranks import Ranks, rank_partners

__all__ = ["Ranks", "rank_partners"]


def __getattr__(name: str) -> Any:
    # Ranking needs torch and numba, which the analysis of stored ranks should not wait for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from controlarm.retrieval import ranks

    return getattr(ranks, name)
