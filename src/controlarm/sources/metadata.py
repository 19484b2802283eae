"""A source's metadata files, gathered into one folder under fixed names."""

import shutil
from pathlib import Path, PurePosixPath

from controlarm.provenance.atomic import atomic_path
from controlarm.sources.demo import write_archives
from controlarm.sources.files import locate
from controlarm.sources.settings import Source


def gather_metadata(source: Source, folder: Path) -> None:
    if source.world:
        write_archives(source.world, folder)
    for file in source.metadata.values():
        with atomic_path(folder / PurePosixPath(file.path).name) as scratch:
            shutil.copyfile(locate(source, file), scratch)
