"""How many planted errors the checks of facts catch, and their false alarms: python -m benchmarks.rewrites_facts"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.timing import print_table
from controlarm.rewrites.metrics.meaning import UNSUPPORTED, meaning_scores
from controlarm.rewrites.metrics.score import score_pairs

KINDS = "unit or magnitude", "number word", "swapped values", "entity", "antonym", "dropped bound"


def blocks(name: str) -> list[list[str]]:
    text = Path(__file__).with_name("rewrites_cases").joinpath(name).read_text("utf-8")
    return [block.strip("\n").split("\n") for block in text.split("\n\n")[1:]]


def cases() -> Iterator[tuple[str, str, str]]:
    """The kind, the original and the output."""
    yield from (("faithful rewording", original, text) for original, text in blocks("faithful.txt"))
    for original, first, _, errors in blocks("planted.txt"):
        for kind, error in zip(KINDS, errors.split(" | "), strict=True):
            old, new = error.replace("<>", ">").split(">")
            planted = new.join(part.replace(new, old) if "<>" in error else part for part in first.split(old))
            assert planted != first, error
            yield kind, original, planted


def main() -> None:
    table = pl.DataFrame(list(cases()), ["kind", "original", "output"], orient="row")
    texts = table["output"].to_list(), table["original"].to_list()
    table = table.with_columns(
        rules=score_pairs(*texts)["facts_changed"] > 0,
        entailment=meaning_scores(*texts)["weakest_entailment"] < UNSUPPORTED,
    )
    flagged = table.group_by("kind", maintain_order=True).agg(
        pl.len(), pl.col("rules", "entailment").sum(), either=(pl.col("rules") | pl.col("entailment")).sum()
    )
    print_table(["kind", "cases", "flagged by rules", "by entailment", "by either"], flagged.rows())


if __name__ == "__main__":
    main()
