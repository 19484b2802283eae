import io
import json
import tarfile

import polars as pl
import pytest

from controlarm.embeddings.image_files import list_images, sha256_images
from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.tables.read import read_table, table_columns
from tests.tables.archives import write_tar

CONTENTS = [f"picture {number}".encode() for number in range(6)]


def listed(container):
    return [(file.name, file.read()) for file in list_images(container)]


def test_webdataset_shards_are_images_and_a_table(tmp_path):
    for shard in range(2):
        files = {}
        for number in range(3 * shard, 3 * shard + 3):
            extra = json.dumps({"url": f"u{number}", "exif": {"make": "a"}}).encode()
            files |= {f"./s{number}.jpg": CONTENTS[number], f"s{number}.txt": b"A dog.\n", f"s{number}.json": extra}
        write_tar(tmp_path / f"{shard:05}.tar", files | {"._s0.jpg": b"litter"})
        pl.DataFrame({"status": ["failed"]}).write_parquet(tmp_path / f"{shard:05}.parquet")
    expected = [(f"{number // 3:05}.tar/s{number}.jpg", content) for number, content in enumerate(CONTENTS)]
    assert listed(tmp_path) == listed(tmp_path / "*.tar") == expected
    assert table_columns(tmp_path) == ["url", "exif", "key", "image", "text"]
    rows = read_table(tmp_path, ["key", "image", "text", "url", "exif.make"]).rows()
    assert rows == [(f"s{number}", f"s{number}.jpg", "A dog.", f"u{number}", "a") for number in range(6)]


def test_a_compressed_tar_with_a_link(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        entry, link = tarfile.TarInfo("cats/a.png"), tarfile.TarInfo("b.png")
        entry.size, link.type, link.linkname = 3, tarfile.LNKTYPE, "cats/a.png"
        archive.addfile(entry, io.BytesIO(b"cat"))
        archive.addfile(link)
    assert listed(tmp_path / "a.tar.gz") == [("cats/a.png", b"cat"), ("b.png", b"cat")]


def test_a_tar_that_was_cut_short_is_refused(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"a.png": bytes(5000), "b.png": bytes(5000)})
    path.write_bytes(path.read_bytes()[:8000])
    with pytest.raises(UserError, match="damaged"):
        list_images(path)


@pytest.mark.parametrize("has_paths", [True, False])
def test_images_in_parquet(tmp_path, has_paths):
    images = [{"bytes": each, "path": f"{n}.png" if has_paths else None} for n, each in enumerate(CONTENTS)]
    table = pl.DataFrame({"image": images, "meta": [{"id": 7}] * 6, "captions": [["a", " b", ""]] * 6})
    table.write_parquet(path := tmp_path / "t.parquet", row_group_size=2)
    assert listed(path) == [(f"{n}.png" if has_paths else str(n), each) for n, each in enumerate(CONTENTS)]
    found = read_table(path, ["image", "meta.id", "captions"], lists=["captions"], keep_lists=True).row(0)
    assert found == ("0.png" if has_paths else None, "7", ["a", "b"])


def test_an_archive_beside_its_unpacked_images_changes_neither_the_list_nor_the_pin(tmp_path):
    (tmp_path / "a.png").write_bytes(b"cat")
    write_tar(tmp_path / "all.tar", {"photos/a.png": b"cat"})
    assert listed(tmp_path) == [("a.png", b"cat")]
    assert sha256_images(tmp_path) == sha256_json({"a.png": sha256_file(tmp_path / "a.png")})
