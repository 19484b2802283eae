"""Give each pair its ids, its variant, its document's metadata and its placeholders."""

import json
from collections.abc import Mapping
from fnmatch import fnmatchcase

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_json
from controlarm.rewrites.placeholders import protect, unquoted
from controlarm.studies.rewrites.corpus.authors import author_keys
from controlarm.tables.header import shown

# Labels are printed in the report and in committed tables, which the user's prompts and other text must stay out of.
LONGEST_VARIANT, LONGEST_NAME = 20, 60
ROLE = r"^[^\d]{1,24}$"
OTHER = "other"


def prepare(raw: pl.DataFrame, variants: Mapping[str, str]) -> pl.DataFrame:
    """The result does not depend on the order of the rows. `spans` is JSON: the text of each placeholder."""
    pairs = raw.with_columns(pl.col("original", "rewrite").fill_null(""))
    variant, role = pl.col("variant"), pl.col("role")
    pairs = pairs.with_columns(
        variant=pl.when(variant.str.len_chars() <= LONGEST_VARIANT).then(variant),
        prompt=pl.col("prompt").fill_null(variant),
        role=pl.when(~role.str.contains(ROLE)).then(pl.lit(OTHER)).otherwise(role),
    )
    pairs = pairs.with_columns(variant.fill_null(_variants_of(pairs["prompt"], variants)))
    pairs = pairs.with_columns(_one_spelling(name) for name in ("variant", "prompt", "model", "discipline", "role"))
    pairs = _with_document_fields(_with_numbered_prompts(_with_ids(pairs), variants))
    pairs = pairs.with_columns(_labels_of(pairs[name]) for name in ("model", "discipline"))
    originals, rewrites, all_spans = [], [], []
    for original, rewrite in pairs.select("original", "rewrite").iter_rows():
        # The rewrite is numbered first, so that a system's input owes nothing to the original.
        spans: dict[str, str] = {}
        rewrites.append(protect(unquoted(rewrite, original), spans))
        originals.append(protect(original, spans))
        all_spans.append(json.dumps(spans, ensure_ascii=False))
    return pairs.with_columns(original=pl.Series(originals), rewrite=pl.Series(rewrites), spans=pl.Series(all_spans))


def label_of(name: str) -> str:
    """A model or discipline too long to be a name gets a code. One `other` for all would merge their strata."""
    return name if len(name) <= LONGEST_NAME else f"{OTHER}-{sha256_json(name.casefold().split())[:8]}"


def _labels_of(names: pl.Series) -> pl.Series:
    return names.replace({name: label_of(name) for name in names.drop_nulls().unique()})


def _mapped(prompt: str, variants: Mapping[str, str]) -> str | None:
    patterns = (
        pattern for pattern in variants if fnmatchcase(prompt.casefold(), pattern.casefold().replace("[", "[[]"))
    )
    return next(map(variants.get, patterns), None)


def _variants_of(prompts: pl.Series, variants: Mapping[str, str]) -> pl.Series:
    prompts = prompts.fill_null("")
    names = {
        prompt: _mapped(prompt, variants) or (prompt if 0 < len(prompt) <= LONGEST_VARIANT else OTHER)
        for prompt in prompts.unique()
    }
    return prompts.replace_strict(names, return_dtype=pl.String)


def _with_numbered_prompts(pairs: pl.DataFrame, variants: Mapping[str, str]) -> pl.DataFrame:
    """A prompt too long to be a label becomes `prompt-1` and so on, in alphabetical order.

    This follows the making of ids, which would otherwise change whenever a prompt is added.
    """
    prompts = pairs.filter(variant=OTHER)["prompt"].drop_nulls().unique().sort()
    unnamed = [prompt for prompt in prompts if len(prompt) > LONGEST_VARIANT and not _mapped(prompt, variants)]
    labels = {prompt: f"prompt-{number}" for number, prompt in enumerate(sorted(unnamed, key=str.casefold), 1)}
    numbered = pl.col("prompt").replace_strict(labels, default=OTHER, return_dtype=pl.String)
    return pairs.with_columns(variant=pl.when(variant=OTHER).then(numbered).otherwise("variant"))


def _one_spelling(name: str) -> pl.Expr:
    """Else holding out "Physics" would leave "physics" in training."""
    label = pl.col(name).str.replace_all(r"\s+", " ")
    return label.min().over(label.str.to_lowercase())


def _with_ids(pairs: pl.DataFrame) -> pl.DataFrame:
    """Passages may be numbered within their document. A row's content stands in for an id that it lacks."""

    def ids(given: str, *columns: str) -> pl.Series:
        rows = pairs.select(given, *columns).iter_rows()
        return pl.Series(given, [own or f"{given[:4]}-{sha256_json(rest)[:16]}" for own, *rest in rows], pl.String)

    pairs = pairs.with_columns(ids("passage", "original"))
    pairs = pairs.with_columns(ids("pair_id", "document", "passage", "variant", "prompt", "model", "rewrite"))
    pairs = pairs.with_columns(passage=pl.format("{} / {}", pl.col("document").fill_null(""), "passage"))
    distinct = pairs.unique(["pair_id", "passage", "rewrite"])["pair_id"]
    if len(clashes := distinct.filter(distinct.is_duplicated())):
        raise UserError(
            f"different pairs share the pair_id {shown(clashes.unique().sort())}; give each its own, or none"
        )
    return pairs.sort(pairs.columns, nulls_last=True).sort("pair_id", maintain_order=True)


def _with_document_fields(pairs: pl.DataFrame) -> pl.DataFrame:
    """A discipline, year or author given on any row holds for the whole document."""
    keys = author_keys(pairs["authors"].drop_nulls().unique())
    authors: dict[str, set[str]] = {}
    for document, cell in pairs.select("document", "authors").drop_nulls().unique().iter_rows():
        authors.setdefault(document, set()).update(keys[cell])
    for name in "discipline", "year":
        values = pairs.select("document", name).drop_nulls().unique()["document"]
        if len(clashes := values.filter(values.is_duplicated())):
            raise UserError(f"the document {shown(clashes.unique().sort())} has more than one {name}; give it one")
    return pairs.with_columns(
        pl.col("discipline", "year").max().over("document"),
        authors=pl.Series(
            [sorted(authors.get(document, ())) for document in pairs["document"]], dtype=pl.List(pl.String)
        ),
    )
