"""A diagnostic that tells an encoder that knows nothing of the images from one whose alignment was not found."""

from pathlib import Path

from controlarm.fits.ceiling import paired_ceiling
from controlarm.masks.selection import read_selection
from controlarm.provenance.formats import read_npy, write_json
from controlarm.sources.reduced import ROWS

FORMAT_VERSION = 1


def write_ceilings(data: Path) -> None:
    selection, images = read_selection(data / "selection"), read_npy(data / "reference/validation_x" / ROWS)
    ceilings = {
        path.parent.name: float(paired_ceiling(images, read_npy(path), selection).mean())
        for path in sorted(data.glob("texts/*/validation_y.npy"))
    }
    write_json(data / "ceilings.json", {"format_version": FORMAT_VERSION, "foscttm": ceilings})
