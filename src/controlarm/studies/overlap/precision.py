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
FIGURES = "power", "power_after_holm", "margin_ruled_out_if_no_effect", "expected_width", "width_90th_percentile"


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
        yield (
            f"The method did not work with as few texts as the smallest arm keeps: it scores "
            f"{measured['foscttm']:.3f}, where chance is 0.5. No design can judge that removal."
        )
    origin = (
        "Measured on {fits} fits of random controls ({method} on {source})".format(**measured) if measured else None
    )
    yield f"{origin or 'Assumed, not measured'}: {_variation(assumption)}"

    found = precision.assess_precision(design, margin, assumption)
    bases = {"": assumption}
    if measured and measured["at_chance"]:
        found |= {"power": 0.0, "power_after_holm": 0.0}
    elif measured:
        cautious = precision.cautious_assumption(assumption, measured["fits"])
        at_worst = precision.assess_precision(design, margin, cautious)
        found["cautious"] = cautious.model_dump() | {key: at_worst[key] for key in FIGURES}
        bases = {
            f", even if {cautious.bad_fit_rate:.0%} of fits are bad": cautious,
            ", only if fits vary as measured": assumption,
        }
    yield _described(f"{'A trial' if is_trial else f'The profile {name}'}: {_cost(design, measured)}", found)
    if is_trial:
        yield f"Not saved. To adopt this design, set it in conf/profile/{name}.yaml and run this again."
        return
    write_json(root / RECORD, {"format_version": PRECISION_FORMAT_VERSION, **found, "measured": measured})
    yield f"Saved in {RECORD}, for `controlarm lock`."
    if measured and measured["at_chance"]:
        return
    for condition, basis in bases.items():
        yield _cheapest(margin, basis, condition, measured)


def _cheapest(margin: float, assumption: Assumption, condition: str, measured: dict[str, Any] | None) -> str:
    goal = f"{POWER:.0%} power after Holm{condition}"
    if not (best := precision.cheapest_design(margin, assumption, fits_of)):
        return f"\nNo design of up to {precision.SEEDS_TRIED[-1]} seeds has {goal}; try a steadier method."
    design = Design(best["seeds"], best["masks"], best["fresh_masks"])
    return _described(f"The cheapest design with {goal}: {_cost(design, measured)}", best)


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
    """Where there are cautious figures, each stands before the measured one."""
    cautious = found.get("cautious")
    columns = [cautious, found] if cautious else [found]

    def shares(name: str) -> list[str]:
        return [f"{column[name]:.0%}" for column in columns]

    def sizes(name: str) -> list[str]:
        return ["unbounded" if column[name] is None else f"{column[name]:.4f}" for column in columns]

    figures = {
        **({"": [f"{cautious['bad_fit_rate']:.0%} bad fits", "as measured"]} if cautious else {}),
        f"Power for a true loss of {found['margin']:g}": shares("power"),
        "  after Holm, if the other effect is zero": shares("power_after_holm"),
        "Margin ruled out for typical fits, if harmless": shares("margin_ruled_out_if_no_effect"),
        "Expected width of the 95% interval": sizes("expected_width"),
        "Width that 9 studies in 10 stay within": sizes("width_90th_percentile"),
        "Rate of failures that could go unseen": [f"{unseen_rate(found['seeds']):.0%}"] * len(columns),
    }
    lines = [f"  {label:<48}{''.join(f'{value:>14}' for value in values)}" for label, values in figures.items()]
    if cautious:
        lines.append(
            f"So few fits cannot exclude that {cautious['bad_fit_rate']:.0%} are bad, and land up to "
            f"{cautious['bad_fit_high']:g} higher."
        )
    lines.append(
        "These figures take the targeted arm to vary as the controls do. A removal that makes fits fail varies more, "
        "which can widen the interval several times."
    )
    return "\n".join([f"\n{heading}. In {found['runs']:,} simulated studies:", *lines])
