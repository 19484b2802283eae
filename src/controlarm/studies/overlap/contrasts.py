"""Within-seed contrasts between arms, their three uncertainties, and their verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from controlarm.masks.arms import PRIMARY_CONTRASTS, Arm, ExploratoryArm
from controlarm.masks.selection import STRATA, Selection
from controlarm.stats import Effect, holm, paired_effect
from controlarm.stats.arrays import Doubles
from controlarm.stats.bootstrap import clustered_bootstrap
from controlarm.stats.items import difference
from controlarm.stats.paired import PLACEBO_FIELDS, seed_interval
from controlarm.stats.verdicts import (
    DID_NOT_WORK,
    EXCEEDED,
    UNRESOLVED,
    Arms,
    Scale,
    Verdict,
    direction_of,
    judge,
    judge_alone,
)
from controlarm.studies.overlap.results import Results
from controlarm.studies.overlap.scores import ArmScores, foscttm_scale, query_means

PRIMARY, SECONDARY, SENSITIVITY, RAW = ROLES = "primary", "secondary", "sensitivity", "raw change"
COMPLETE, INCOMPLETE, NOT_APPLICABLE = "complete", "incomplete", "not applicable"
EXPOSED_LESS_CLEAN = "exposed less clean"
EXCLUDED = "excluded"  # a margin verdict of the first procedure alone
REMOVALS = {"C": "Removing the validation overlap", "D": "Removing the training overlap"}


@dataclass(frozen=True)
class Contrast:
    """The FOSCTTM of `targeted` minus that of `control` on one stratum. Positive means that the exclusion hurt.

    Only a complete contrast has numbers; any other has a `reason`, and its status in place of each verdict. The Holm
    values and the `margin` verdict belong to primary contrasts alone. A raw change has no random control, and so no
    `verdict`. Under a lock of the first procedure, `direction` and `margin` are that procedure's, and not `verdict`'s.
    """

    name: str
    role: str
    stratum: str
    targeted: Arm
    control: Arm
    standing: str
    status: str
    reason: str | None
    arms: Arms | None = None
    effect: Effect | None = None
    seed_interval: tuple[float, float] | None = None
    query_interval: tuple[float, float] | None = None
    verdict: Verdict | None = None
    p_holm: float | None = None
    direction: str | None = None
    margin: str | None = None
    first_procedure: bool = False

    @property
    def differences(self) -> Doubles | None:
        """By [seed, mask]."""
        return self.arms.targeted[:, None] - self.arms.controls if self.arms else None

    @property
    def p_placebo(self) -> float | None:
        return self.verdict.effect.p_placebo if self.verdict else None

    @property
    def placebo(self) -> dict[str, float | str | None]:
        """For tables, so that `p_placebo` never travels without its assumption."""
        return {name: getattr(self.verdict.effect, name) if self.verdict else None for name in PLACEBO_FIELDS}

    @property
    def p_placebo_holm(self) -> float | None:
        return self.verdict.p_placebo_holm if self.verdict and self.role == PRIMARY else None

    @property
    def p_margin_holm(self) -> float | None:
        return self.verdict.p_margin_holm if self.verdict else None

    @property
    def sentence(self) -> str:
        return self.described(REMOVALS.get(self.targeted.name, f"The removal that gives {self.targeted.name}"))

    def described(self, removal: str) -> str:
        """The sentence, with `removal` as its subject."""
        if not self.effect:
            return f"{removal} has no result: {self.reason}."
        if not self.verdict:
            return f"{removal} changed FOSCTTM by {self.effect.estimate:+.3g}, with no control for the rows lost."
        if not self.first_procedure or self.role != PRIMARY:
            return self.verdict.sentence(removal)
        side = {EXCLUDED: "lies below", EXCEEDED: "lies above", UNRESOLVED: "holds"}[str(self.margin)]
        return (
            f'The registered verdict is "{self.direction}", with an interval that {side} the margin. '
            f"The placebo test, which was not registered, says: {self.verdict.sentence(removal)}"
        )


def estimate_contrasts(results: Results, scores: dict[str, ArmScores]) -> list[Contrast]:
    """Every contrast on every stratum, the primary ones first."""
    contrasts = []
    for stratum in STRATA:
        planned = [_contrast(*comparison, stratum, results) for comparison in _comparisons(scores)]
        contrasts += _with_query_intervals(planned, scores, results.selection, stratum)
    contrasts.sort(key=lambda contrast: ROLES.index(contrast.role))
    scale = foscttm_scale(results.plan["settings"]["margin"])
    primary = [contrast for contrast in contrasts if contrast.role == PRIMARY]
    return _judged_together(primary, scale) + [_judged(contrast, scale) for contrast in contrasts[len(primary) :]]


def estimate_leakage(contrasts: list[Contrast]) -> list[Contrast]:
    """Each controlled contrast on the exposed queries less that on the clean ones, so that general harm cancels."""
    on_clean = {contrast.name: contrast for contrast in contrasts if contrast.stratum == "clean"}
    found = []
    for exposed in (each for each in contrasts if each.stratum == "exposed" and each.role != RAW):
        clean = on_clean[exposed.name]
        lacking = clean if exposed.arms else exposed
        about = exposed.name, exposed.role, EXPOSED_LESS_CLEAN, exposed.targeted, exposed.control, exposed.standing
        contrast = Contrast(*about, lacking.status, lacking.reason)
        if exposed.arms and clean.arms:
            contrast = _estimated(contrast, difference(exposed.arms, clean.arms))
        contrast = _judged(contrast, Scale())
        if clean.direction == exposed.direction == DID_NOT_WORK:
            contrast = replace(contrast, direction=DID_NOT_WORK)
        found.append(contrast)
    return found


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
    registered = (results.plan["registration"] or {}).get("test") or {}
    contrast = Contrast(name, role, stratum, targeted.arm, control.arm, standing, status, reason)
    contrast = replace(contrast, first_procedure=bool(registered) and "version" not in registered)
    if status != COMPLETE:
        return contrast
    fresh = role != RAW and bool(results.plan["settings"].get("fresh_masks"))
    return _estimated(contrast, Arms(targeted.values(stratum)[:, 0], control.values(stratum), fresh))


def _estimated(contrast: Contrast, arms: Arms) -> Contrast:
    effect = paired_effect(arms.targeted, arms.controls, fresh_masks=arms.fresh_masks)
    if contrast.first_procedure and len(arms.targeted) == 1:  # it had no interval for one seed
        effect = replace(effect, low=-np.inf, high=np.inf, p_value=1.0)
    of_seeds = effect.seed_part if arms.fresh_masks else seed_interval(arms.targeted, arms.controls)
    return replace(contrast, arms=arms, effect=effect, seed_interval=of_seeds)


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


def _judged_together(primary: list[Contrast], scale: Scale) -> list[Contrast]:
    verdicts = judge([contrast.arms for contrast in primary], scale)
    adjusted = holm([contrast.effect.p_value if contrast.effect else 1 for contrast in primary]).tolist()
    judged = []
    for contrast, verdict, p_holm in zip(primary, verdicts, adjusted, strict=True):
        if not (verdict and (effect := contrast.effect)):
            judged.append(replace(contrast, direction=contrast.status, margin=contrast.status))
            continue
        direction, margin = verdict.direction, verdict.margin
        if contrast.first_procedure and scale.margin:
            direction = direction_of(effect.estimate, p_holm)
            margin = EXCLUDED if effect.high < scale.margin else EXCEEDED if effect.low > scale.margin else UNRESOLVED
        judged.append(replace(contrast, verdict=verdict, p_holm=p_holm, direction=direction, margin=margin))
    return judged


def _judged(contrast: Contrast, scale: Scale) -> Contrast:
    """With no correction, and no margin verdict."""
    if not (contrast.arms and (effect := contrast.effect)):
        return replace(contrast, direction=contrast.status)
    verdict = replace(judge_alone(contrast.arms, scale), margin=None, p_margin_holm=None)
    by_interval = contrast.first_procedure or (contrast.role == RAW and verdict.direction != DID_NOT_WORK)
    direction = direction_of(effect.estimate, effect.p_value) if by_interval else verdict.direction
    return replace(contrast, verdict=None if contrast.role == RAW else verdict, direction=direction)
