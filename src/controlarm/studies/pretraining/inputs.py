"""Every set of texts that the encoders read, tokenised for each corpus."""

from pathlib import Path

import polars as pl

from controlarm.provenance.formats import write_npy
from controlarm.provenance.hashes import sha256_json
from controlarm.sources.keywords import first_category
from controlarm.sources.raw import raw_texts
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source
from controlarm.sources.vocabulary import CATEGORIES
from controlarm.studies.pretraining.corpora import HELD_OUT
from controlarm.studies.pretraining.demo import demo_texts
from controlarm.studies.pretraining.design import CORPORA, Tokens
from controlarm.studies.pretraining.tokens import write_tokens

TEXT_ROLES: tuple[Role, ...] = "train_y", "validation_y"


def source_texts(source: Source) -> dict[Role, list[list[str]]]:
    return {role: demo_texts(source.world, role) if source.world else raw_texts(source, role) for role in TEXT_ROLES}


def write_inputs(source: Source, parts: pl.DataFrame, settings: Tokens, folder: Path) -> None:
    """A folder of tokens.py for each corpus, and labels.npy with the category that each `second` text names."""
    pairs = sibling_pairs(parts.filter(part=HELD_OUT))
    shared = pairs.to_dict()
    shared |= {role: pl.Series(map("\n".join, items)) for role, items in source_texts(source).items()}
    for corpus in CORPORA:
        own = {"training": corpus, "validation": f"{corpus}-validation"}
        sets = {name: parts.filter(part=part)["text"] for name, part in own.items()}
        write_tokens(sets | shared, settings, folder / corpus)
    label = first_category(pl.col("second")).replace_strict(CATEGORIES, range(len(CATEGORIES)), default=-1)
    write_npy(folder / "labels.npy", pairs.select(label).to_series().to_numpy())


def sibling_pairs(texts: pl.DataFrame) -> pl.DataFrame:
    """Two texts of each source, or the two halves of its only one. By their hashes, since they are stored sorted."""
    pairs = []
    for own in texts.group_by("source", maintain_order=True).agg("text")["text"].to_list():
        words = own[0].split()
        halves = " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
        pairs.append(sorted(own, key=sha256_json)[:2] if len(own) > 1 else halves)
    return pl.DataFrame(pairs, ["first", "second"], orient="row")
