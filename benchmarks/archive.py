"""The identity table from synthetic archives of the published sizes, beside unzipping and `json.loads` alone."""

import json
import tempfile
import zipfile
from pathlib import Path

from benchmarks.timing import hardware, print_table, timed
from controlarm.sources.coco import identity_from_archives
from controlarm.sources.demo import write_archives
from controlarm.sources.layout import ARCHIVES, MEMBERS
from controlarm.sources.world import World


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_archives(World(images=82_783, texts=19_561, validation=40_504), Path(scratch))
        path, member = Path(scratch, ARCHIVES["coco"]), MEMBERS["coco"]

        def plain_read() -> dict:
            with zipfile.ZipFile(path) as zipped:
                return json.loads(zipped.read(member))

        # The real file is mostly five tokenised captions for each image.
        dataset = plain_read()
        for number, image in enumerate(dataset["images"]):
            raw = image["sentences"][0]["raw"]
            image["sentences"] = [{"raw": raw, "tokens": raw.split(), "imgid": number, "sentid": number}] * 5
        text = json.dumps(dataset)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            zipped.writestr(member, text)
        del dataset
        ours, plain = timed(lambda: len(identity_from_archives(Path(scratch))))[0], timed(lambda: len(plain_read()))[0]
    print(hardware())
    print_table(["MB", "identity table, s", "plain read, s", "ratio"], [[len(text) / 1e6, ours, plain, ours / plain]])


if __name__ == "__main__":
    main()
