"""Semantic controls on arrays: do the scores tell items apart, or only their categories?"""

from dataclasses import dataclass

import numpy as np
import torch

from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Doubles, Indices, Rows, as_rows, comparable_rows, to_numpy
from controlarm.errors import UserError
from controlarm.retrieval.ranks import Ranks, rank_partners

NO_CATEGORY = -1


@dataclass(frozen=True, eq=False)
class WithinCategory:
    """For each query in `kept`, its partner's `ranks` among `candidates` items: the partner and its category's others.

    A query is left out where its partner has no category, or is alone in it.
    """

    kept: Indices
    candidates: Indices
    ranks: Ranks

    @property
    def foscttm(self) -> Doubles:
        return (self.ranks.midrank - 1) / (self.candidates - 1)

    @property
    def oracle(self) -> Ranks:
        """The ranks of one who knows the category and guesses within it, among the candidates or in the gallery."""
        return Ranks(np.zeros_like(self.candidates), self.candidates - 1)


def rank_within_categories(queries: Rows, gallery: Rows, partners: Rows, categories: Rows) -> WithinCategory:
    """Rank each partner among the gallery rows of its own category. `categories[row]` is a number, or NO_CATEGORY."""
    queries, gallery = comparable_rows(queries, "queries", gallery, "gallery rows")
    partner_rows, category = to_numpy(partners), to_numpy(categories)
    if category.dtype.kind not in "iu" or category.shape != (len(gallery),):
        raise UserError(f"categories must hold one whole number for each of the {len(gallery)} gallery rows.")
    if partner_rows.shape != (len(queries),) or not np.isin(partner_rows, np.arange(len(gallery))).all():
        raise UserError(f"partners must hold one gallery row number for each of the {len(queries)} queries.")
    higher, tied, candidates = np.zeros((3, len(queries)), np.int64)
    of_query = category[partner_rows]
    for number in np.unique(of_query[of_query != NO_CATEGORY]):
        members, asked = np.flatnonzero(category == number), np.flatnonzero(of_query == number)
        if len(members) > 1:
            ranks = rank_partners(queries[asked], gallery[members], np.searchsorted(members, partner_rows[asked]))
            higher[asked], tied[asked], candidates[asked] = ranks.higher, ranks.tied, len(members)
    kept = np.flatnonzero(candidates)
    return WithinCategory(kept, candidates[kept], Ranks(higher[kept], tied[kept]))


def rank_permuted_targets(queries: Rows, gallery: Rows, partners: Rows, random: np.random.Generator) -> Ranks:
    """The chance level: ranks once the gallery's identities are permuted."""
    return rank_partners(queries, gallery, random.permutation(len(gallery))[to_numpy(partners)])


def prefer_captions(queries: Rows, captions: Rows, negatives: Rows, others: Rows) -> tuple[Doubles, Doubles]:
    """For each i, whether query i scores caption i above negative i, and the share of the queries `others` that do.

    A tie counts a half. The share is what the texts earn without their image, as when negatives read oddly.
    """
    captions, negatives = as_rows(captions, "captions"), as_rows(negatives, "negatives")
    if captions.shape != negatives.shape or len(queries) != len(captions):
        raise UserError("Give one caption and one negative of the same width for each query.")
    queries, differences = comparable_rows(queries, "queries", captions - negatives, "captions")
    own = (queries * differences).sum(dim=1)
    blind = inner_products(*comparable_rows(differences, "captions", others, "other queries"))
    return _credit(own).cpu().numpy(), _credit(blind).mean(dim=1).cpu().numpy()


def _credit(margins: torch.Tensor) -> torch.Tensor:
    return (margins.sign().double() + 1) / 2
