"""The pairs that a reviewer sees: a random sample of each score band, among those that the metadata do not settle."""

from dataclasses import dataclass

from controlarm.embeddings.image_files import ImageFile
from controlarm.embeddings.pictures import file_hashes
from controlarm.leaks.matches import Matches
from controlarm.leaks.search import IMAGES_OF_SPLIT
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.streams import stream
from controlarm.sources.raw import raw_images
from controlarm.sources.settings import Source


@dataclass(frozen=True)
class Sampled:
    """`id` follows from the two files' bytes alone, so it hides the score, and a decision outlasts a new threshold."""

    detector: str
    band: int
    id: str
    images: tuple[ImageFile, ImageFile]


def draw_sample(source: Source, matches: Matches) -> list[Sampled]:
    """In the order of the ids, which is random. So is the side that each image takes."""
    files = {split: raw_images(source, role) for split, role in IMAGES_OF_SPLIT.items()}
    drawn = []
    for detector in matches.settings.detectors():
        pairs = matches.beyond_metadata(detector.name)
        for band in range(len(detector.bands)):
            # Texts often share an image, and a pair of images is one trial however many rows it stands for.
            rows = pairs.filter(band=band).select("split", "row", "other_split", "other_row").iter_rows()
            distinct = list(dict.fromkeys((files[ours][i], files[theirs][j]) for ours, i, theirs, j in rows))
            chosen = stream(0, "review", detector.name, band).permutation(len(distinct))
            drawn += [(detector.name, band, distinct[each]) for each in chosen[: matches.settings.reviewed_per_band]]
    shown = list({file for *_, images in drawn for file in images})
    hashes = dict(zip(shown, file_hashes(shown), strict=True))
    sample = []
    for name, band, images in drawn:
        left, right = sorted(images, key=hashes.__getitem__)
        sample.append(Sampled(name, band, sha256_json([hashes[left], hashes[right]])[:20], (left, right)))
    return sorted(sample, key=lambda pair: pair.id)
