"""What `controlarm precision` measures, simulates, saves and says."""

import math
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.errors import UserError
from controlarm.jobs.execution import Execution
from controlarm.jobs.machine import places
from controlarm.masks.arms import ARMS
from controlarm.provenance.formats import read_record, write_json
from controlarm.registry.dvc_private import start_dvc
from controlarm.registry.lock import PRECISION_FORMAT_VERSION
from controlarm.settings import parse_settings
from controlarm.stats import precision
from controlarm.stats.bad_fits import unseen_rate
from controlarm.stats.precision import POWER, Assumption, Design
from controlarm.studies.overlap.blind import fit_blind
from controlarm.studies.overlap.params import load_params
from controlarm.studies.overlap.profile import Profile, load_profile
from controlarm.studies.overlap.scores import foscttm_scale

RECORD = "registration/precision.json"
CAUTIOUS = "power_after_holm", "expected_width"


def assess(
    root: Path, changes: dict[str, Any], margin: float | None, assumed: dict[str, float] | None
) -> Iterator[str]:
    """`changes` and `margin` make a trial design. Unless fields are `assumed`, the variation is measured."""
    name = load_params(root).profile
    if load_profile(name, root).purpose != "confirmatory":
        name = "confirmatory"
    profile = load_profile(name, root)
    planned = Design(**profile.budget), profile.margin
    design, margin = replace(planned[0], **changes), profile.margin if margin is None else margin
    precision.require_simulable(design, margin)
    is_trial = (design, margin) != planned

    measured = None
    if assumed is not None:
        assumption = parse_settings(assumed, Assumption, "the assumption")
    elif is_trial and (root / RECORD).exists():
        saved = read_record(root / RECORD, PRECISION_FORMAT_VERSION)
        assumption, measured = parse_settings(saved["assumption"], Assumption, RECORD), saved.get("measured")
    else:
        assumption, measured = _measure(root, profile)
    if measured and measured["at_chance"]:
        yield f"The method did not work: it scores {measured['foscttm']:.3f}, where chance is 0.5. No design can help."
    origin = (
        "Measured on {fits} fits of random controls ({method} on {source})".format(**measured) if measured else None
    )
    yield f"{origin or 'Assumed, not measured'}: {_variation(assumption)}"

    found = precision.assess_precision(design, margin, assumption)
    if measured and measured["at_chance"]:
        found |= {"power": 0.0, "power_after_holm": 0.0}
    elif measured:
        cautious = precision.cautious_assumption(assumption, measured["fits"])
        at_worst = precision.assess_precision(design, margin, cautious)
        found["cautious"] = {"bad_fit_rate": cautious.bad_fit_rate} | {key: at_worst[key] for key in CAUTIOUS}
    yield _described(f"{'A trial' if is_trial else f'The profile {name}'}: {_cost(design, measured)}", found)
    if is_trial:
        yield f"Not saved. To adopt this design, set it in conf/profile/{name}.yaml and run this again."
        return
    write_json(root / RECORD, {"format_version": PRECISION_FORMAT_VERSION, **found, "measured": measured})
    yield f"Saved in {RECORD}, for `controlarm lock`."
    if measured and measured["at_chance"]:
        return
    if best := precision.cheapest_design(margin, assumption, fits_of):
        cheapest = Design(best["seeds"], best["masks"], best["fresh_masks"])
        yield _described(f"The cheapest design with {POWER:.0%} power after Holm: {_cost(cheapest, measured)}", best)
    else:
        yield f"\nNo design of up to {precision.SEEDS_TRIED[-1]} seeds has {POWER:.0%} power; try a steadier method."


def fits_of(design: Design) -> int:
    """Of the primary method in the five arms."""
    return design.seeds * sum(design.masks if arm.matches else 1 for arm in ARMS.values())


def _measure(root: Path, profile: Profile) -> tuple[Assumption, dict[str, Any]]:
    if start_dvc(root, "repro", "embeddings").wait():
        raise UserError("the data to measure on could not be built; mend the fault above, or use --assume")
    with chdir(root):
        blind = fit_blind(profile)
    level = float(np.mean(blind.scores))
    return precision.measured_assumption(blind.scores, profile.margin), {
        "source": load_params(root).source,
        "method": profile.methods[0],
        "fits": int(np.size(blind.scores)),
        "foscttm": round(level, 3),
        "at_chance": bool(foscttm_scale(profile.margin).at_chance(level)),
        "seconds_a_fit": round(blind.seconds_a_fit, 2),
    }


def _variation(of: Assumption) -> str:
    bad = f"{of.bad_fit_rate:.0%} are bad and land {of.bad_fit_low:g} to {of.bad_fit_high:g} higher"
    spread = f"fits vary with SD {of.fit_sd:g}, {bad if of.bad_fit_rate else 'none is bad'}"
    return f"{spread}, and masks differ with SD {of.mask_sd:g}."


def _cost(design: Design, measured: dict[str, Any] | None) -> str:
    cost = f"{design}, {fits_of(design):,} fits"
    if not measured:
        return cost
    execution = Execution.from_environment()
    workers = 1 if execution.scheduler else len(places(execution, array_bytes=0))
    minutes = math.ceil(fits_of(design) * measured["seconds_a_fit"] / workers / 60)
    time = f"{minutes} min" if minutes < 120 else f"{minutes / 60:.1f} hours"
    return f"{cost} of {measured['method']}, about {time} here with {workers} worker{'s' * (workers > 1)}"


def _described(heading: str, found: dict[str, Any]) -> str:
    def size(name: str, of: dict[str, Any] = found) -> str:
        return "unbounded" if of[name] is None else f"{of[name]:.4f}"

    figures = {
        f"Power for a true loss of {found['margin']:g}": f"{found['power']:.0%}",
        "  after Holm, if the other effect is zero": f"{found['power_after_holm']:.0%}",
        "Margin ruled out for typical fits, if harmless": f"{found['margin_ruled_out_if_no_effect']:.0%}",
        "Expected width of the 95% interval": size("expected_width"),
        "Width that 9 studies in 10 stay within": size("width_90th_percentile"),
        "Rate of failures that could go unseen": f"{unseen_rate(found['seeds']):.0%}",
    }
    lines = [f"  {label:<48}{value:>10}" for label, value in figures.items()]
    if cautious := found.get("cautious"):
        lines.append(
            f"So few fits cannot exclude that {cautious['bad_fit_rate']:.0%} are bad. The power after Holm would then "
            f"be {cautious['power_after_holm']:.0%}, and the width {size('expected_width', cautious)}."
        )
    return "\n".join([f"\n{heading}. In {found['runs']:,} simulated studies:", *lines])
