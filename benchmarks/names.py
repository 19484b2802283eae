"""Every public Python name on a small and a large synthetic input. WORDS choose the cases whose name holds one.

A first call may load kernels and models, so it is shown apart, and so are imports. Embeddings are 384 wide.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl
from PIL import Image

from benchmarks.commands import run
from benchmarks.timing import hardware, print_table, timed
from controlarm.imports import load

WIDTH, SMALL, LARGE = 384, 300, 30_000
IMPORTS = (
    "controlarm import audit",
    "controlarm import compare",
    "controlarm.align import assign",
    "controlarm.retrieval import rank_partners",
    "controlarm.stats import holm",
    "controlarm.rewrites.metrics.score import score_pairs",
    "controlarm.embeddings.embed import embed_texts",
    "controlarm.training.loop import train",
)
random = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    """`function` is MODULE:NAME within controlarm, and `arguments` makes its arguments for a size, in `unit`."""

    function: str | Callable[..., Any]
    unit: str
    arguments: Callable[[int], tuple[Any, ...]]
    sizes: tuple[int, int] = SMALL, LARGE
    options: Callable[[int], dict[str, Any]] = lambda _: {}

    @property
    def name(self) -> str:
        return self.function.rpartition(":")[2] if isinstance(self.function, str) else self.function.__name__

    def seconds(self, size: int) -> float:
        function = named(self.function) if isinstance(self.function, str) else self.function
        return timed(partial(function, *self.arguments(size), **self.options(size)))[0]


def named(name: str) -> Any:
    return load(f"controlarm.{name}".replace(".:", ":"))


def rows(count: int) -> np.ndarray:
    """Clusters with a falling spectrum."""
    centers = np.random.default_rng(1).standard_normal((50, WIDTH), np.float32)
    drawn = centers[random.integers(50, size=count)] + random.standard_normal((count, WIDTH), np.float32)
    return drawn / np.arange(1, WIDTH + 1, dtype=np.float32) ** 0.5


def sides(count: int) -> tuple[np.ndarray, np.ndarray]:
    return rows(count), rows(count)


def ranked(count: int) -> tuple[np.ndarray, ...]:
    return *sides(count), np.arange(count)


def texts(count: int, words: int = 20, letters: int = 26) -> list[str]:
    """Made-up words, as frequent as Zipf's law has them."""
    spellings = np.random.default_rng(1).integers(256, size=(30_000, 8), dtype=np.uint8)
    vocabulary = pl.Series([bytes(97 + row[: row[0] % 7 + 2] % letters).decode() for row in spellings])
    return vocabulary.gather(random.zipf(1.2, count * words) % 30_000).reshape((count, words)).arr.join(" ").to_list()


def pictures(count: int) -> np.ndarray:
    coarse = random.integers(256, size=(count, 12, 12, 3), dtype=np.uint8)
    return np.stack([Image.fromarray(each).resize((48, 48)) for each in coarse])


def picture_files(count: int) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch().name))
    for number, picture in enumerate(pictures(count)):
        Image.fromarray(picture).save(folder / f"{number}.jpg")
    return folder


@cache
def scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def split(items: Any) -> tuple[Any, Any]:
    """A training set, and a test set of a tenth as many, of which a tenth leak."""
    return items[len(items) // 11 - len(items) // 110 :], items[: len(items) // 11]


def rewritten(count: int, sentences: int = 2) -> tuple[list[str], list[str]]:
    demo = named("studies.rewrites.corpus.source:Demo")(seed=7, documents=max(40, count // 4), sentences=sentences)
    pairs = named("studies.rewrites.corpus.demo:demo_pairs")(demo).drop_nulls(["rewrite", "original"]).head(count)
    assert len(pairs) == count
    return pairs["rewrite"].to_list(), pairs["original"].to_list()


def one_long_pair(sentences: int) -> tuple[list[str], ...]:
    return tuple([" ".join(side)] for side in rewritten(sentences // 2))


def arms(seeds: int) -> tuple[np.ndarray, np.ndarray]:
    return random.normal(size=seeds), random.normal(size=(seeds, 39))


def verdict_family(seeds: int) -> tuple[Any, ...]:
    return [named("stats.verdicts:Arms")(*arms(seeds)) for _ in range(4)], named("stats.verdicts:Scale")(margin=0.5)


def leak(count: int) -> tuple[Any, ...]:
    """The model costs nothing."""
    return lambda kept, seed: random.normal(size=count // 10), np.arange(count) % 100 < 10


def ratings(count: int, values: int = 5) -> tuple[np.ndarray]:
    return (((random.random(count) + random.random((3, count))) * values / 2).round(),)


def ordinal(passages: int) -> tuple[Any, ...]:
    """Eight raters rate each passage, under one of four conditions."""
    rater, passage = np.divmod(np.arange(8 * passages), passages)
    conditions = np.eye(4)[(rater + passage) % 4, 1:]
    latent = conditions.sum(1) + random.normal(size=8)[rater] + random.normal(size=passages)[passage]
    return np.digitize(latent + random.logistic(size=len(latent)), [-2, 0, 1, 3]), conditions, [rater, passage]


def rank_counts(count: int) -> tuple[Any, ...]:
    return random.integers(count, size=count), np.zeros(count), count


def encoder(name: str) -> Any:
    return named("embeddings.encoders:load_encoder")(name)


def fit_paper(x: np.ndarray, y: np.ndarray) -> None:
    named("align:WassersteinProcrustes")().fit(x, y)


def fit_multistart(x: np.ndarray, y: np.ndarray) -> None:
    named("align:MultistartProcrustes")().fit(x, y)


@cache
def fitted() -> Any:
    return named("align:WassersteinProcrustes")(restarts=1, iterations=1).fit(*sides(SMALL))


def transform(aligner: Any, x: np.ndarray) -> None:
    aligner.transform(x)


def similarity(aligner: Any, x: np.ndarray, y: np.ndarray) -> None:
    aligner.similarity(x, y)


def train(steps: int) -> None:
    from tests.training import toy

    plan = toy.run(steps=steps, validate_every=steps // 2)
    named("training.loop:train")(plan, toy.Reverser, toy.examples(1000, 0), toy.examples(50, 1), "cpu", None)


AUDIT = Case(":audit", "texts", lambda n: split(texts(n)), (SMALL, 300_000))
COMPARE = Case(":compare", "rows", leak, (SMALL, 1_000_000))
CASES = (
    AUDIT,
    replace(AUDIT, unit="texts of ten letters", arguments=lambda n: split(texts(n, letters=10)), sizes=(SMALL, LARGE)),
    replace(AUDIT, unit="texts of 2,000 words", arguments=lambda n: split(texts(n, 2000)), sizes=(110, 3000)),
    replace(
        AUDIT,
        unit="ids",
        arguments=lambda n: split(pl.DataFrame({"id": texts(n, 5)}).unique(maintain_order=True)),
        options=lambda _: {"ids": "distinct"},
    ),
    replace(AUDIT, unit="images", arguments=lambda n: split(pictures(n)), sizes=(SMALL, 10_000)),
    replace(AUDIT, unit="embeddings", arguments=lambda n: split(rows(n)), sizes=(SMALL, 100_000)),
    COMPARE,
    replace(COMPARE, unit="rows in groups", options=lambda n: {"groups": np.sort(random.integers(n // 5, size=n))}),
    replace(COMPARE, unit="rows in classes", options=lambda n: {"classes": random.integers(n // 100, size=n)}),
    Case("stats:paired_effect", "seeds", arms, (5, 1000)),
    Case("stats.verdicts:judge", "seeds", verdict_family, (5, 1000)),
    Case("stats:holm", "tests", lambda n: (random.random(n),), (10, 1_000_000)),
    Case(
        "stats.bootstrap:clustered_bootstrap",
        "items",
        lambda n: (random.random(n), np.arange(n) // 3),
        (SMALL, 300_000),
    ),
    Case("stats.agreement:krippendorff_alpha", "units", ratings),
    Case("stats.agreement:alpha_interval", "units", ratings),
    Case("stats.agreement:alpha_interval", "units on a scale of 100", partial(ratings, values=100)),
    Case("stats.ordinal:fit_ordinal", "passages", ordinal, (30, 1000)),
    Case(fit_paper, "rows", sides, (SMALL, 3000)),
    Case(fit_multistart, "rows", sides),
    Case(transform, "rows", lambda n: (fitted(), rows(n))),
    Case(similarity, "rows", lambda n: (fitted(), *sides(n)), (SMALL, 10_000)),
    Case("align:prepare", "rows", lambda n: (rows(n),)),
    Case("align:assign", "rows", sides, (SMALL, 10_000)),
    Case("align:match_centers", "centres", sides, (10, 100)),
    Case("align:polar_factor", "columns", lambda n: (random.standard_normal((n, n), np.float32),), (64, 2048)),
    Case("retrieval:rank_partners", "rows", ranked),
    Case("retrieval.ranks:rank_in_galleries", "rows", lambda n: (*ranked(n), random.random(n) < 0.9)),
    Case("retrieval.metrics:summarise", "queries", rank_counts, (SMALL, 1_000_000)),
    Case("retrieval.similarity:linear_cka", "rows", sides),
    Case("retrieval.similarity:mutual_knn", "rows", sides),
    Case("retrieval.semantic:rank_within_categories", "rows", lambda n: (*ranked(n), random.zipf(1.2, n) % n)),
    Case("retrieval.semantic:rank_permuted_targets", "rows", lambda n: (*ranked(n), random)),
    Case("retrieval.semantic:prefer_captions", "rows", lambda n: (rows(n), *sides(n), rows(1000))),
    Case("rewrites.metrics.score:score_pairs", "pairs", rewritten, (10, 10_000)),
    Case("rewrites.metrics.score:score_pairs", "sentences in one pair", one_long_pair, (20, 2000)),
    Case("training.tokeniser:fit_tokeniser", "texts", lambda n: (texts(n), 4000), (SMALL, 100_000)),
    Case(train, "steps", lambda n: (n,), (10, 300)),
    Case("embeddings.image_files:list_images", "files", lambda n: (picture_files(n),), (10, 10_000)),
    # These download their models.
    Case("embeddings.embed:embed_texts", "texts", lambda n: (encoder("minilm"), texts(n)), (10, 1000)),
    Case(
        "embeddings.embed:embed_images",
        "images",
        lambda n: (encoder("dinov2-small"), named("embeddings.image_files:list_images")(picture_files(n))),
        (4, 100),
    ),
    Case("rewrites.metrics.meaning:meaning_scores", "pairs", rewritten, (4, 100)),
)


def case_rows(words: tuple[str, ...]) -> Iterator[list[object]]:
    for case in CASES:
        if not words or any(word in f"{case.function} {case.name}" for word in words):
            small, large = case.sizes
            yield [case.name, f"{small:,} and {large:,} {case.unit}", *map(case.seconds, (small, small, large))]


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
def main(words: tuple[str, ...]) -> None:
    print(hardware())
    print_table(["name", "sizes", "first call, s", "small, s", "large, s"], case_rows(words))
    if not words or "import" in words:
        lines = ["pass", *(f"from {line}" for line in IMPORTS)]
        print_table(["python -c", "seconds"], ([line, run(f"python -c '{line}'", Path())] for line in lines))


if __name__ == "__main__":
    main()
