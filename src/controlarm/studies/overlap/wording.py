"""Arms, contrasts and verdicts in words, for the report and its figures."""

from controlarm.masks.arms import Arm
from controlarm.stats.verdicts import NOT_DETECTED
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.contrasts import Contrast

ARM_WORDS = {"O": "All texts", "C": "Validation overlap removed", "D": "All known overlap removed"}
OVERLAP_WORDS = {"C": "Validation overlap", "D": "Training overlap"}
DIRECTION_WORDS = {
    "worse": "worse than random",
    "better": "better than random",
    "not detected": "no difference detected",
}
# A lock of release 0.1.0 says "excluded", which reads too much like "exceeded" to be shown. Its test knew nothing
# of rare failures, so it rules nothing out.
MARGIN_WORDS = {
    "exceeded": "loss above the margin",
    "ruled out": "a loss of {margin:g} is ruled out",
    "excluded": "interval below the margin",
    "ruled out for typical fits": "{margin:g} ruled out for typical fits",
    "unresolved": "size of the loss still open",
}


def arm_words(arm: Arm, separator: str = " ") -> str:
    """Such as "All texts (O, diagnostic-only)"."""
    family, _, kind = arm.name.partition("-")
    if arm.matches:
        words = f"Random control of {arm.matches}" + (f", {kind}-matched" if kind and "-" not in arm.matches else "")
    else:
        words = f"{family} without {kind} matches" if kind else ARM_WORDS[family]
    return f"{words}{separator}({arm.label.replace(' (', ', ').removesuffix(')')})"


def contrast_words(contrast: Contrast, analysis: Analysis, arms: bool = True) -> str:
    """What was removed, and the two arms. The standing is named where it is not that of the run."""
    family, _, kind = contrast.targeted.name.partition("-")
    removed = f"{kind.capitalize()} matches" if kind else OVERLAP_WORDS[family]
    about = [f"{contrast.targeted.name} minus {contrast.control.name}"] if arms else []
    about += [] if contrast.standing == analysis.results.plan["standing"] else [contrast.standing]
    return f"{removed} ({', '.join(about)})" if about else removed


def method_words(method: Analysis, primary: Analysis) -> str:
    """The standing is named where it is not that of the primary method."""
    standing = method.results.plan["standing"]
    marked = "" if standing == primary.results.plan["standing"] else f", {standing}"
    return f"{method.results.method} ({'primary' if method is primary else 'secondary'}{marked})"


def direction_words(contrast: Contrast) -> str:
    """A raw change has no random control to be compared with."""
    direction = str(contrast.direction)
    if direction == NOT_DETECTED and contrast.verdict and not (contrast.verdict.decidable or contrast.first_procedure):
        return "too few fits to tell"
    return DIRECTION_WORDS.get(direction, direction) if contrast.control.matches else direction


def margin_words(contrast: Contrast, analysis: Analysis) -> str:
    """Empty where there is no margin verdict, or it would repeat the direction."""
    return MARGIN_WORDS.get(str(contrast.margin), "").format(margin=analysis.results.plan["settings"]["margin"])


def evidence_words(analysis: Analysis) -> str:
    plan = analysis.results.plan
    marked = plan["standing"] == "confirmatory" and (plan["exploratory_contrasts"] or plan["exploratory_methods"])
    return ", ".join(analysis.labels) + (", except where marked exploratory" if marked else "")
