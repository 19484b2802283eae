"""Check two sets and pin them as a source, so that a fault shows now and not halfway through a run."""

from pathlib import Path

import polars as pl
import yaml

from controlarm.embeddings.encoders import load_encoder
from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.pins import Pinned, check_place
from controlarm.provenance.site import project_root
from controlarm.settings import load_settings
from controlarm.studies.leakage.arrays import input_of
from controlarm.studies.leakage.sets import Set, place_of, read_sets, sha256_set
from controlarm.studies.leakage.settings import Reading, Source
from controlarm.tables.header import shown


def add_source(folder: Path, name: str, paths: list[Path], reading: Reading, replace: bool) -> list[str]:
    """Returns what was read. At a second site, where the same files are pinned already, this notes their place."""
    root, file = project_root(folder), folder / "conf/source" / f"{name}.yaml"
    known = load_settings(file, Source) if file.exists() else None
    if known and not reading.model_fields_set:  # new files must not lose the source's --group unnoticed
        reading = known.reading
    if reading.label and reading.pair:
        raise UserError("give either --label or --pair")
    sets = read_sets(paths, reading)
    encoder = load_encoder(reading.encoder, root) if reading.encoder else None
    if reading.pair_encoder and not (reading.pair and load_encoder(reading.pair_encoder, root).text):
        raise UserError("--pair-encoder needs --pair COLUMN, and an encoder of texts")
    lines = [_described(each, input_of(sets, encoder), reading) for each in sets]
    if reading.pair_encoder and not isinstance(sets[0].y, pl.Series):
        raise UserError(f"{reading.pair} holds embeddings already; leave out --pair-encoder")
    if (
        sets[0].y is not None
        and not reading.pair
        and len(new := sets[1].y.filter(~sets[1].y.is_in(sets[0].y.implode())))
    ):
        lines.append(
            f"Test rows whose label no training row has: {len(new):,} ({shown(new.unique(maintain_order=True))})"
        )
    places = [{path: sha256_set(path) for path in each.places()} for each in sets]
    train, test = ([Pinned(sha256=digest) for digest in own.values()] for own in places)
    source = Source(sets={"train": train, "test": test}, reading=reading)
    if known and known != source and not replace:
        raise UserError(f"the source {name} pins other files or options; choose another name, or pass --replace")
    for path, digest in (places[0] | places[1]).items():
        check_place(path, root)
        place_of(root, name, digest).remember(path)
    write_text(file, yaml.safe_dump(source.model_dump(exclude_defaults=True), allow_unicode=True))
    return lines


def _described(each: Set, part: str | None, reading: Reading) -> str:
    inputs = f"a method gets their {part}" if part else "a method has no input here, so scores must be imported"
    if each.y is None:
        y = "no labels"
    else:
        y = f"each paired with its {reading.pair}" if reading.pair else f"{each.y.n_unique():,} labels"
    return f"{each.items.label}: {len(each.items):,} rows with {', '.join(each.items.parts())}; {y}; {inputs}"
