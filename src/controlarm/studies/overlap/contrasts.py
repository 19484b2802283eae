"""Within-seed contrasts between arms, their three uncertainties, and their verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from controlarm.masks.arms import PRIMARY_CONTRASTS, Arm, ExploratoryArm
from controlarm.masks.selection import STRATA, Selection
from controlarm.stats import Effect, holm, paired_effect
from controlarm.stats.arrays import Doubles
from controlarm.stats.bootstrap import clustered_bootstrap
from controlarm.stats.paired import ALPHA, seed_interval
from controlarm.studies.overlap.results import Results
from controlarm.studies.overlap.scores import ArmScores, query_means

PRIMARY, SECONDARY, SENSITIVITY, RAW = ROLES = "primary", "secondary", "sensitivity", "raw change"
COMPLETE, INCOMPLETE, NOT_APPLICABLE = "complete", "incomplete", "not applicable"
WORSE, BETTER, NOT_DETECTED = "worse", "better", "not detected"
EXCLUDED, EXCEEDED, UNRESOLVED = "excluded", "exceeded", "unresolved"


@dataclass(frozen=True)
class Contrast:
    """The FOSCTTM of `targeted` minus that of `control` on one stratum. Positive means that the exclusion hurt.

    Only a complete contrast has numbers; any other has a `reason`, and its status in place of each verdict.
    `differences` are by [seed, mask]. `p_holm` and the `margin` verdict belong to primary contrasts alone, and the
    `direction` of the others is not adjusted.
    """

    name: str
    role: str
    stratum: str
    targeted: Arm
    control: Arm
    standing: str
    status: str
    reason: str | None
    differences: Doubles | None = None
    effect: Effect | None = None
    seed_interval: tuple[float, float] | None = None
    query_interval: tuple[float, float] | None = None
    p_holm: float | None = None
    direction: str | None = None
    margin: str | None = None


def estimate_contrasts(results: Results, scores: dict[str, ArmScores]) -> list[Contrast]:
    """Every contrast on every stratum, the primary ones first."""
    contrasts = []
    for stratum in STRATA:
        planned = [_contrast(*comparison, stratum, results) for comparison in _comparisons(scores)]
        contrasts += _with_query_intervals(planned, scores, results.selection, stratum)
    contrasts.sort(key=lambda contrast: ROLES.index(contrast.role))

    # A primary contrast without a test still counts in the family, so that its loss cannot help the other.
    family = [contrast.effect.p_value if contrast.effect else 1 for contrast in contrasts if contrast.role == PRIMARY]
    adjusted = [*(holm(family).tolist() if family else []), *[None] * (len(contrasts) - len(family))]
    margin = results.plan["settings"]["margin"]
    return [_with_verdicts(contrast, p_holm, margin) for contrast, p_holm in zip(contrasts, adjusted, strict=True)]


def direction_verdict(estimate: float, p_value: float) -> str:
    return NOT_DETECTED if p_value > ALPHA else WORSE if estimate > 0 else BETTER


def margin_verdict(effect: Effect, margin: float) -> str:
    return EXCLUDED if effect.high < margin else EXCEEDED if effect.low > margin else UNRESOLVED


def _comparisons(scores: dict[str, ArmScores]) -> Iterator[tuple[str, ArmScores, ArmScores]]:
    for of_arm in scores.values():
        arm = of_arm.arm
        if arm.matches:
            yield str(arm.contrast), scores[arm.matches], of_arm
        elif arm.parent:
            yield f"F_{arm.name} - F_{arm.parent}", of_arm, scores[arm.parent]


def _contrast(name: str, targeted: ArmScores, control: ArmScores, stratum: str, results: Results) -> Contrast:
    if name in PRIMARY_CONTRASTS:
        role = PRIMARY if stratum == "clean" and results.primary else SECONDARY
    else:
        role = SENSITIVITY if control.arm.matches else RAW
    touched = name in results.plan["exploratory_contrasts"] or isinstance(targeted.arm, ExploratoryArm)
    standing = "exploratory" if touched else results.plan["standing"]
    status, reason = _status(targeted, control, stratum, results.selection)
    contrast = Contrast(name, role, stratum, targeted.arm, control.arm, standing, status, reason)
    if status != COMPLETE:
        return contrast
    by_seed, by_mask = targeted.values(stratum), control.values(stratum)
    pair = by_seed[:, 0], by_mask
    return replace(
        contrast, differences=by_seed - by_mask, effect=paired_effect(*pair), seed_interval=seed_interval(*pair)
    )


def _status(targeted: ArmScores, control: ArmScores, stratum: str, selection: Selection) -> tuple[str, str | None]:
    rows = {mask.arm.name: mask.audits["population"]["train_y_rows"] for mask in selection.masks}
    parent = control.arm.parent if control.arm.matches else control.arm.name
    if rows[targeted.arm.name] == rows[str(parent)]:
        return NOT_APPLICABLE, f"{targeted.arm.name} removes no rows from {parent}"
    if not len(selection.queries[stratum]):
        return NOT_APPLICABLE, f"there are no {stratum} queries"
    if failed := targeted.failed + control.failed:
        more = f", and {len(failed) - 1} more did not finish either" if len(failed) > 1 else ""
        return INCOMPLETE, f"the fit {failed[0].name} did not finish ({_last_line(str(failed[0].error))}){more}"
    for (fit,), controls in zip(targeted.fits, control.fits, strict=True):
        if any(other.platform != fit.platform for other in controls):
            return INCOMPLETE, f"the fits of seed {fit.fit_seed} ran on different platforms, so they do not pair"
    return COMPLETE, None


def _last_line(error: str) -> str:
    return error.strip().rpartition("\n")[2]


def _with_query_intervals(
    contrasts: list[Contrast], scores: dict[str, ArmScores], selection: Selection, stratum: str
) -> list[Contrast]:
    """Resample the stratum's queries by source group, with the fits and the gallery fixed."""
    complete = [contrast for contrast in contrasts if contrast.effect]
    if not complete:
        return contrasts
    means = {name: query_means(of_arm, selection, stratum) for name, of_arm in scores.items() if not of_arm.failed}
    columns = [means[contrast.targeted.name] - means[contrast.control.name] for contrast in complete]
    found = clustered_bootstrap(np.column_stack(columns), selection.queries["group"][selection.queries[stratum]])
    bounds = zip(found.low.tolist(), found.high.tolist(), strict=True)
    return [replace(contrast, query_interval=next(bounds)) if contrast.effect else contrast for contrast in contrasts]


def _with_verdicts(contrast: Contrast, p_holm: float | None, margin: float) -> Contrast:
    effect = contrast.effect
    if not effect:
        return replace(contrast, direction=contrast.status, margin=None if p_holm is None else contrast.status)
    if p_holm is None:
        return replace(contrast, direction=direction_verdict(effect.estimate, effect.p_value))
    direction = direction_verdict(effect.estimate, p_holm)
    return replace(contrast, p_holm=p_holm, direction=direction, margin=margin_verdict(effect, margin))
