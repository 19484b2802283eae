"""`audit` beside other duplicate finders, on the same inputs, with recall and false alarms beside the time.

Images: the CIFAR-10 sample, unpacked. Texts: ADE's distinct sentences, split by article, with synthetic copies of
test sentences planted in the training set. Each tool runs in a process of its own, on all cores, after a run on a few
items that takes its imports and compiling out of the time. Install the peers first: semhash, datasketch, imagededup
and cleanvision.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from unittest.mock import MagicMock

import click
import numpy as np
import polars as pl

from benchmarks.audit_accuracy import judgements, share
from benchmarks.timing import hardware, print_table, real_data, timed
from controlarm.provenance.streams import stream

EACH, TEST_TEXTS, FEW = 200, 4000, 50
KINDS = "recased", "typo", "short, typo", "word dropped", "in a document"


def controlarm(train: object, test: object) -> list[bool]:
    from controlarm import audit

    return audit(train, test).test_leaked.tolist()


def imagededup(train: Path, test: Path, bits: int) -> list[bool]:
    for module in "methods.cnn", "utils.models":  # its network is not run, and would need torchvision
        sys.modules[f"imagededup.{module}"] = MagicMock()
    from imagededup.handlers.search.retrieval import HashEval
    from imagededup.methods import PHash

    hasher = PHash(verbose=False)
    theirs, ours = (hasher.encode_images(folder, recursive=True) for folder in (train, test))
    ours = {f"test/{name}": ours[name] for name in sorted(ours)}
    found = HashEval(theirs, ours, hasher.hamming_distance, False, bits, "brute_force_cython").retrieve_results()
    return [bool(found[name]) for name in ours]


def cleanvision(train: Path, test: Path) -> list[bool]:
    from cleanvision import Imagelab

    theirs, ours = (sorted(map(str, folder.rglob("*.jpg"))) for folder in (train, test))
    lab, kinds, in_train = (
        Imagelab(filepaths=sorted({*theirs, *ours}), verbose=False),
        ("exact_duplicates", "near_duplicates"),
        {*theirs},
    )
    lab.find_issues({kind: {} for kind in kinds}, verbose=False)
    flagged = {name for kind in kinds for names in lab.info[kind]["sets"] if in_train & {*names} for name in names}
    return [name in flagged for name in ours]


def datasketch(train: list[str], test: list[str], least: float) -> list[bool]:
    """MinHash of runs of five characters. Its candidates are checked against the threshold."""
    from datasketch import MinHash, MinHashLSH

    def sketches(texts: list[str]) -> list[MinHash]:
        plain = (" ".join(re.findall(r"\w+", text.lower())).encode() for text in texts)
        return MinHash.bulk({text[at : at + 5] for at in range(max(len(text) - 4, 1))} for text in plain)

    index, ours, flagged = MinHashLSH(least), sketches(test), set()
    for row, sketch in enumerate(ours):
        index.insert(row, sketch)
    for sketch in sketches(train):
        flagged.update(row for row in index.query(sketch) if ours[row].jaccard(sketch) >= least)
    return [row in flagged for row in range(len(test))]


def semhash(train: list[str], test: list[str], vectors: Callable[[], dict[str, np.ndarray]]) -> list[bool]:
    """With MiniLM as its encoder. The embeddings are made beforehand, so the time is that of its search alone."""
    from semhash import SemHash

    class Stored:
        def encode(self, texts: list[str], **_: object) -> np.ndarray:
            return np.stack([vectors()[text] for text in texts])

    kept = set(SemHash.from_records(train, model=Stored()).deduplicate(test).selected)
    return [text not in kept for text in test]


@cache
def minilm_vectors() -> dict[str, np.ndarray]:
    from controlarm.embeddings.chunks import site_store
    from controlarm.embeddings.embed import embed_texts
    from controlarm.embeddings.encoders import load_encoder

    train, test, _ = planted_texts()
    return dict(zip(train + test, embed_texts(load_encoder("minilm"), train + test, site_store()).rows, strict=True))


IMAGE_TOOLS = {
    "controlarm": controlarm,
    "imagededup, 10 bits (its default)": partial(imagededup, bits=10),
    "imagededup, 12 bits": partial(imagededup, bits=12),
    "cleanvision": cleanvision,
}
TEXT_TOOLS = {
    "controlarm": controlarm,
    "datasketch, 0.9 (its default)": partial(datasketch, least=0.9),
    "datasketch, 0.6": partial(datasketch, least=0.6),
    "semhash, without encoding": partial(semhash, vectors=minilm_vectors),
}


def planted_texts() -> tuple[list[str], list[str], np.ndarray]:
    """The training texts, the test texts, and the kind of copy that each test text has, if any."""
    random = stream(0, "planted texts")
    table = pl.read_parquet(real_data() / "text-leaks/ade.parquet").unique("text", keep="first", maintain_order=True)
    articles = random.permutation(table["article"].unique(maintain_order=True).to_list())
    texts = table.sort(pl.col("article").cast(pl.Enum(articles.tolist())), maintain_order=True)["text"].to_list()
    train, test, kinds = texts[TEST_TEXTS:], texts[:TEST_TEXTS], np.full(TEST_TEXTS, "", object)

    def copy(text: str, kind: str) -> str:
        if kind == "recased":
            return text.upper().replace(",", "").rstrip(".")
        if kind == "word dropped":
            return " ".join(np.delete(text.split(), random.integers(len(text.split()))))
        if kind == "in a document":
            before, after = (" ".join(texts[row] for row in random.integers(TEST_TEXTS, len(texts), 4)) for _ in "ab")
            return f"{before} {text} {after}"
        at = random.choice([match.start() for match in re.finditer("(?i)[a-z](?=[a-z])", text)])
        one, two, stray = text[at], text[at + 1], random.choice(list("aeinorst"))
        return text[:at] + random.choice([two + one, two, one + stray + two, stray + two]) + text[at + 2 :]

    order = random.permutation(TEST_TEXTS)
    for kind in sorted(KINDS, key=lambda kind: "short" not in kind):
        free = [row for row in order if not kinds[row] and ("short" not in kind or len(test[row]) <= 60)][:EACH]
        kinds[free] = kind
        train += [copy(test[row], kind) for row in free]
    return train, test, kinds


def run_alone(tool: str, folder: str) -> tuple[float, np.ndarray]:
    command = [sys.executable, "-m", "benchmarks.audit_peers", "one", tool, folder]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, flagged = json.loads(done.stdout.splitlines()[-1])
    return seconds, np.array(flagged)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command(hidden=True)
@click.argument("tool")
@click.argument("folder")
def one(tool: str, folder: str) -> None:
    if folder:
        run, sets, few = IMAGE_TOOLS[tool], (Path(folder, "train"), Path(folder, "test")), [Path(folder, "few")] * 2
    else:
        run, sets = TEXT_TOOLS[tool], planted_texts()[:2]
        few = [sets[0][:FEW]] * 2
    run(*few)
    print("\n" + json.dumps(timed(lambda: run(*sets))))


@main.command()
def images() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in "train", "test":
            with zipfile.ZipFile(real_data() / f"cifar-sample/{name}.zip") as packed:
                packed.extractall(Path(folder, name))
                names = sorted(name for name in packed.namelist() if name.endswith(".jpg"))
                packed.extractall(Path(folder, "few"), names[:FEW])
        near, unlisted = judgements(names)

        def rows() -> Iterator[list[object]]:
            for tool in IMAGE_TOOLS:
                seconds, flagged = run_alone(tool, folder)
                yield [tool, seconds, share(flagged[near]), share(flagged[unlisted])]

        print(f"10,000 against 2,000 images, on {hardware()}\n")
        print_table(["tool", "seconds", "recall", "unlisted flagged"], rows())


@main.command()
def texts() -> None:
    train, test, kinds = planted_texts()

    def rows() -> Iterator[list[object]]:
        for tool in TEXT_TOOLS:
            seconds, flagged = run_alone(tool, "")
            recalls = (f"{flagged[kinds == kind].mean():.1%}" for kind in KINDS)
            yield [tool, seconds, *recalls, f"{flagged[kinds != ''].mean():.1%}", share(flagged[kinds == ""])]

    print(f"{len(train):,} against {len(test):,} texts, on {hardware()}\n")
    print_table(["tool", "seconds", *KINDS, "all copies", "unplanted flagged"], rows())


if __name__ == "__main__":
    main()
