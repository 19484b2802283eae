"""Time and memory of the whole `controlarm audit` command, as the training set grows tenfold.

Both inputs are synthetic. A text is the start of one COCO caption and the end of another. An image is a tile of
48 x 48 from a COCO image, as JPEG. The test set has 10,000 items.
"""

import io
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path

import click
import polars as pl

from benchmarks.timing import hardware, print_table, real_data, timed
from controlarm.embeddings.image_files import list_images
from controlarm.embeddings.pictures import decode
from controlarm.provenance.streams import stream

TEST, TILE = 10_000, 48
SIZES = {"texts": (100_000, 1_000_000), "images": (10_000, 100_000)}


def write_texts(path: Path, count: int) -> None:
    words = pl.read_parquet(real_data() / "coco-captions.parquet")["caption"].str.split(" ")
    starts, ends = (words.gather(rows) for rows in stream(0, path.stem).integers(len(words), size=(2, count)))
    pl.DataFrame({"text": starts.list.head(5).list.concat(ends.list.slice(5)).list.join(" ")}).write_parquet(path)


def write_tiles(path: Path, count: int) -> None:
    def tiles() -> Iterator[bytes]:
        for file in list_images(real_data() / f"coco-sample/{'val' if path.stem == 'test' else 'train'}2014.zip"):
            picture = decode(file.read())
            for left, top in product(range(0, 5 * TILE, TILE), repeat=2):
                picture.crop((left, top, left + TILE, top + TILE)).save(buffer := io.BytesIO(), "JPEG", quality=90)
                yield buffer.getvalue()

    with zipfile.ZipFile(path, "w") as packed:
        for number, content in enumerate(islice(tiles(), count)):
            packed.writestr(f"{number}.jpg", content)


def audited(train: Path, test: Path) -> float:
    """The most gigabytes that the command held."""
    start = "from controlarm.cli.main import main; main()"
    process = subprocess.Popen(
        [sys.executable, "-c", start, "audit", train, test, "--out", train.with_suffix("")], stdout=2
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the audit failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--only-write", is_flag=True, help="Make the inputs in FOLDER, where a later run finds them.")
@click.option("--kind", "kinds", type=click.Choice([*SIZES]), multiple=True, default=[*SIZES])
def main(folder: Path, only_write: bool, kinds: tuple[str, ...]) -> None:
    def rows() -> Iterator[list[object]]:
        for kind in kinds:
            write, suffix = (write_texts, ".parquet") if kind == "texts" else (write_tiles, ".zip")
            (folder / kind).mkdir(parents=True, exist_ok=True)
            test = folder / kind / f"test{suffix}"
            trains = {test.with_stem(str(count)): count for count in SIZES[kind]}
            for path, count in {test: TEST, **trains}.items():
                if not path.exists():
                    write(path, count)
            for path, count in () if only_write else trains.items():
                yield [f"{count:,} {kind}", *timed(partial(audited, path, test))]

    print(f"On {hardware()}\n")
    print_table(["training set", "seconds", "gigabytes"], rows())


if __name__ == "__main__":
    main()
