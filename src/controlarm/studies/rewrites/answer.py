"""The two sentences that the report opens with."""

import polars as pl

from controlarm.report.numbers import interval, listed, signed
from controlarm.studies.rewrites.analysis.hypotheses import (
    CLOSER,
    CONTRADICTED,
    FACTS,
    NOT_APPLICABLE,
    SUPPORTED,
    TOO_FEW,
)
from controlarm.studies.rewrites.frames import Tables
from controlarm.studies.rewrites.splits.sets import TEST, VAL

CHECKS = {
    "stated_number_recall": "its numbers",
    "facts_changed": "the rules for facts",
    "entailed_by_original": "entailment",
    "entails_original": "entailment",
}


def answer_of(tables: Tables, system: str) -> tuple[str, str]:
    """The tone and the text. Only registered verdicts make a claim; until then it says what val shows."""
    verdicts = {}
    if "hypotheses" in tables:
        verdicts = dict(tables["hypotheses"].filter(set=TEST).select("hypothesis", "verdict").rows())
    scores = tables["scores"].filter(set=TEST if verdicts else VAL, system=system)
    row = scores.filter(metric="chrf").row(0, named=True)
    size = (
        f"{signed(row['gain'], 2)} points of chrF++ (95% interval {interval((row['gain_low'], row['gain_high']), 2)})"
    )
    if not verdicts:
        side = "closer to the originals than" if row["gain_low"] > 0 else "not clearly closer to the originals than"
        side = "further from the originals than" if row["gain_high"] < 0 else side
        first = f"On the validation pairs, where it was chosen, {system} is {side} copying the rewrite is: {size}."
        return "plain", f"{first} {_on_val(scores)}"
    closer = {
        SUPPORTED: "comes closer to the originals than copying the rewrite does",
        CONTRADICTED: "is further from the originals than copying the rewrite is",
        TOO_FEW: "cannot be compared with copying the rewrite on so few documents",
    }.get(verdicts[CLOSER], "is not shown to come closer to the originals than copying the rewrite does")
    facts = {
        metric: verdicts[name]
        for metric, (name, _) in FACTS.items()
        if verdicts.get(name, NOT_APPLICABLE) != NOT_APPLICABLE
    }

    def by(*wanted: str) -> str:
        return listed(list(dict.fromkeys(CHECKS[metric] for metric, verdict in facts.items() if verdict in wanted)))

    doubtful = set(facts.values()) - {SUPPORTED}
    if CONTRADICTED in doubtful:
        second = f"It is less true to the facts than copying is, judged by {by(CONTRADICTED)}."
    elif doubtful:
        second = f"It is not shown to keep the facts as well as copying does, judged by {by(*doubtful)}."
    elif facts:
        second = f"It keeps the facts as well as copying does, within the margin, judged by {by(SUPPORTED)}."
    else:
        second = "None of the checks of facts applies to these texts."
    every = {verdicts[CLOSER], *facts.values()}
    tone = "bad" if CONTRADICTED in every else "good" if every == {SUPPORTED} else "plain"
    return tone, f"The chosen system, {system}, {closer}: {size}. {second}"


def _on_val(scores: pl.DataFrame) -> str:
    row = scores.filter(metric="facts_changed").row(0, named=True)
    if not row["items"]:
        return "The rules for facts do not apply to these texts."
    return f"It changes {row['mean']:.2f} of the original's facts a passage, where copying changes {row['b0']:.2f}."
