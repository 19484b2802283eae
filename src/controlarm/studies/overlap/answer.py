"""The sentences that the report opens with: how much overlaps, and what removing it did."""

from dataclasses import dataclass

import numpy as np

from controlarm.masks.selection import Selection
from controlarm.report.numbers import counted, percent
from controlarm.stats.verdicts import DID_NOT_WORK, NOT_DETECTED, RULED_OUT, WORSE
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.contrasts import INCOMPLETE, Contrast
from controlarm.studies.overlap.scores import foscttm_scale
from controlarm.studies.overlap.wording import direction_words, margin_words


@dataclass(frozen=True)
class Overlap:
    """Counts of training texts, before any cap. One that describes both kinds of image counts under `validation`."""

    texts: int
    validation: int
    training: int
    unknown: int

    def removed_in(self, contrast: Contrast) -> tuple[str, int]:
        """The kind of image whose texts a primary contrast removes, and their number."""
        return ("validation", self.validation) if contrast.targeted.name == "C" else ("training", self.training)

    def part(self, count: int, noun: str = "text") -> str:
        return f"{counted(count, noun)} ({percent(count / self.texts, 0)})"

    def sentence(self) -> str:
        if not (both := self.validation + self.training):
            return f"None of the {self.texts:,} training texts is known to describe a validation or training image."
        return (
            f"Of the {self.texts:,} training texts, {both:,} ({percent(both / self.texts, 0)}) overlap: "
            f"{self.validation:,} describe a validation image, and {self.training:,} a training image."
        )


@dataclass(frozen=True)
class Answer:
    tone: str
    sentences: list[str]


def overlap_of(selection: Selection) -> Overlap:
    audits = {mask.arm.name: mask.audits["population"] for mask in selection.masks}
    texts, clean, disjoint = (audits[arm]["train_y_rows"] for arm in "OCD")
    return Overlap(texts, texts - clean, clean - disjoint, audits["O"]["unknown"])


def answer_of(analysis: Analysis) -> Answer:
    overlap = overlap_of(analysis.results.selection)
    if not analysis.contrasts:
        tone, outcome = _pilot_outcome(analysis)
        return Answer(tone, [outcome, overlap.sentence()])
    directions = {contrast.direction for contrast in analysis.primary if contrast.effect}
    if analysis.at_chance or directions == {DID_NOT_WORK}:
        outcome = "The method did not work: it scores at chance even after a random removal, so it had nothing to lose."
        return Answer("bad", [outcome, overlap.sentence()])
    # A loss is the news, so it comes first.
    ordered = sorted(analysis.primary, key=lambda contrast: (contrast.direction != WORSE, not contrast.effect))
    harmless = {contrast.margin for contrast in analysis.primary if contrast.effect} == {RULED_OUT}
    failed = any(contrast.status == INCOMPLETE for contrast in analysis.primary)
    tone = "bad" if failed or directions & {WORSE, DID_NOT_WORK} else "good" if harmless else "plain"
    sentences = [_finding(contrast, overlap, analysis) for contrast in ordered]
    if all(contrast.effect for contrast in ordered) and len({contrast.described("") for contrast in ordered}) == 1:
        sentences[1] = f"The same holds for {_texts(ordered[1], overlap)}."
    return Answer(tone, sentences)


def _pilot_outcome(analysis: Analysis) -> tuple[str, str]:
    scores = np.concatenate([of_arm.values("clean").ravel() for of_arm in analysis.scores.values()])
    if analysis.at_chance:
        return "bad", "This pilot is at chance: the method did not learn to match images with texts."
    if analysis.failed:
        return "bad", f"This pilot did not finish: {len(analysis.failed)} of its {len(analysis.scheduled)} fits failed."
    if not analysis.ok:
        return "bad", "This pilot failed a check of itself, so its scores cannot be trusted."
    if np.isnan(scores).all():
        return "warn", "This pilot ran, but every validation image overlaps, so none gives a clean score."
    learnt = int((~foscttm_scale(analysis.results.plan["settings"]["margin"]).at_chance(scores)).sum())
    if 2 * learnt <= len(scores):  # on few queries, half the fits of a useless method can beat chance
        return "bad", f"This pilot is mostly at chance: {learnt} of its {len(scores)} fits beat it, perhaps by luck."
    share = "all" if learnt == len(scores) else f"{learnt} of"
    return "plain", f"This pilot ran, and {share} its {len(scores)} fits match images with texts better than chance."


def _texts(contrast: Contrast, overlap: Overlap) -> str:
    kind, count = overlap.removed_in(contrast)
    return f"the {overlap.part(count, 'training text')} that describe a {kind} image"


def _finding(contrast: Contrast, overlap: Overlap, analysis: Analysis) -> str:
    kind, count = overlap.removed_in(contrast)
    if not count:
        return f"No training text is known to describe a {kind} image, so none was removed for that."
    removal = f"Removing {_texts(contrast, overlap)}"
    if not contrast.effect:
        why = "its fits are incomplete" if contrast.status == INCOMPLETE else contrast.reason
        return f"{removal} could not be judged, since {why}."
    if contrast.verdict and contrast.verdict.direction == DID_NOT_WORK:
        return f"{removal} could not be judged: the method did not work even after removing as much at random."
    if contrast.first_procedure:
        verdicts = f"{direction_words(contrast)}; {margin_words(contrast, analysis)}"
        doubted = contrast.verdict and contrast.verdict.direction == NOT_DETECTED != contrast.direction
        doubt = " (but the placebo test, which was not registered, cannot tell it from a random removal)"
        return f"{removal} has the registered verdict: {verdicts}{doubt if doubted else ''}."
    return contrast.described(removal)
