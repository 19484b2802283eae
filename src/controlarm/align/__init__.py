"""Aligners: each finds a linear map between two sets of embeddings that are not paired."""

from controlarm.align.aligner import Alignment, WassersteinProcrustes
from controlarm.align.assignment import assign
from controlarm.align.centers import match_centers
from controlarm.align.multistart.aligner import MultistartProcrustes
from controlarm.align.polar import polar_factor
from controlarm.align.sides import Side, prepare

__all__ = [
    "Alignment",
    "MultistartProcrustes",
    "Side",
    "WassersteinProcrustes",
    "assign",
    "match_centers",
    "polar_factor",
    "prepare",
]
