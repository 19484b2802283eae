"""Finished runs with chosen scores, for testing the analysis and the report without fitting."""

import numpy as np
import polars as pl

from controlarm.masks.arms import ARMS, mask_name
from controlarm.masks.derive import MATCHED_ARMS, Population
from controlarm.masks.select import Caps, select
from controlarm.sources.identity import build_identity
from controlarm.studies.overlap.results import Fit, Results


def identity(gallery, exposed, paired, unknown):
    """The first `exposed` validation items and the first `paired` training images each have a training text."""

    def split(sources):
        known = [not source.startswith("unknown") for source in sources]
        return pl.DataFrame({"item_id": sources, "source": sources, "known": known, "category": "a", "length": 1.0})

    def sources(kind, count):
        return [f"{kind}:{number}" for number in range(count)]

    texts = sources("validation", exposed) + sources("image", paired) + sources("unknown", unknown)
    splits = {"train_x": sources("image", paired + 20), "train_y": texts, "validation": sources("validation", gallery)}
    return build_identity({name: split(of_split) for name, of_split in splits.items()})


def finished_run(
    higher,
    *,
    seeds=20,
    masks=3,
    gallery=101,
    exposed=21,
    paired=30,
    matched=False,
    failed=(),
    cap=None,
    fresh=False,
    **plan,
):
    """`higher(arm, seed, mask)` gives the items above each validation row's partner, as one number or an array."""
    population = Population(identity(gallery, exposed, paired, unknown=gallery // 2))
    arms = [*ARMS.values(), *(MATCHED_ARMS if matched else ())]
    names = [mask_name(arm, seed) for arm in arms for seed in (range(masks) if arm.matches else [None])]
    caps = Caps(train=cap, queries=cap, subset_seed=0)
    selection = select(population.identity, [population.derive(name) for name in names], caps)
    fits = []
    for mask in selection.masks:
        for seed in [mask.selection_seed % seeds] if fresh and mask.arm.matches else range(seeds):
            counts = np.broadcast_to(higher(mask.arm.name, seed, mask.selection_seed), gallery).astype(np.int32)
            counts = counts[selection.ranked]
            ranks = {"higher": counts, "tied": 0 * counts, "clean_higher": counts // 2, "clean_tied": 0 * counts}
            details = {"cka": 0.5, "notes": {"x_batch_size": 50, "y_batch_size": 40}}
            outcome = None, details, ranks | {"query": selection.ranked}
            if (mask.arm.name, seed) in failed:
                outcome = "MemoryError: <out> of memory", {}, {}
            place = mask.name, mask.arm.name, mask.selection_seed, seed
            fits.append(Fit(f"{mask.name}/seed-{seed}", *place, {"device": "cpu"}, *outcome))
    standing = plan.get("standing", "confirmatory")
    settings = {
        "purpose": standing,
        "caps": caps.model_dump(),
        "fit_seeds": list(range(seeds)),
        "selection_seeds": list(range(masks)),
        "fresh_masks": fresh,
        "margin": 0.02,
    }
    defaults = {"source": "demo", "profile": standing, "synthetic": True, "evidence": "synthetic", "standing": standing}
    defaults |= {"methods": {"paper": {"clusters": 30}}, "exploratory_methods": []}
    return Results(
        defaults | {"exploratory_contrasts": [], "registration": None, "settings": settings} | plan, selection, fits, []
    )
