import hashlib
import io
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch
import yaml

from controlarm.embeddings.caches import open_cache
from controlarm.embeddings.embed import embed_images, embed_texts
from controlarm.embeddings.encoders import load_encoder
from controlarm.errors import UserError
from controlarm.settings import parse_settings
from controlarm.sources.add import add_source
from controlarm.sources.layout import CACHES
from controlarm.sources.raw import raw_images, raw_texts
from controlarm.sources.settings import RevisionFile, load_source
from controlarm.sources.text_images import RECORDED, write_text_images
from tests.masks.planted import write_planted
from tests.study import REPOSITORY


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "study/.dvc").mkdir(parents=True)
    shutil.copytree(REPOSITORY / "conf", tmp_path / "study/conf")
    monkeypatch.chdir(tmp_path / "study")
    return tmp_path / "study"


def test_images_follow_the_table_and_one_that_is_absent_unclear_or_changed_is_named(root):
    folder = write_planted(root.parent / "data")
    source = add_source(root, "mine", folder, False, {"y": "bert"})
    assert [file.name for file in raw_images(source, "train_x")] == [f"x{number}.png" for number in range(30)]
    assert raw_texts(source, "validation_y")[3] == ["Scene 3."]
    (folder / "images/x5.png").rename(folder / "images/v1.jpg")
    with pytest.raises(UserError, match="not the pinned"):
        raw_images(source, "train_x")
    source = add_source(root, "mine", folder, True)
    assert source.encoders == {"y": "bert"}
    with pytest.raises(UserError, match="no image in images: 'x5'"):
        raw_images(source, "train_x")
    with pytest.raises(UserError, match=r"'images/v1\.jpg', 'images/v1\.png' could each be"):
        raw_images(source, "validation_x")
    with pytest.raises(UserError, match="no column named text"):
        raw_texts(source, "train_x")


def test_a_model_folder_in_the_study_is_kept_out_of_git(root):
    (root / "my-model").mkdir()
    (root / "my-model/config.json").write_text("{}")
    with pytest.raises(UserError, match="not pinned"):
        embed_texts(load_encoder("bert").model_copy(update={"model": "./my-model"}), ["A dog."])
    assert (root / ".gitignore").read_text() == "/my-model\n"


def test_adding_a_folder_again_notices_a_new_source_map(root):
    folder = write_planted(root.parent / "data")
    assert add_source(root, "mine", folder, False) == add_source(root, "mine", folder, False)
    (folder / "source_map.csv").write_text("item_id,source_id\n0,y0\n")
    with pytest.raises(UserError, match=r"does not pin .*source_map\.csv.*--replace"):
        add_source(root, "mine", folder, False)


def test_a_cache_without_a_known_hash_is_pinned_by_its_first_good_download(root, monkeypatch):
    monkeypatch.setattr("controlarm.sources.download.TRIES", 1)
    monkeypatch.delenv("CONTROLARM_MIRROR", raising=False)
    served = root.parent / "server" / ("a" * 40) / "cache.npy"
    served.parent.mkdir(parents=True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served.parents[1])) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{'a' * 40}/cache.npy"
        source = load_source("published").model_copy(update={"text_images": RevisionFile(path="cache.npy", url=url)})

        def fetch(content):
            served.write_bytes(content)
            write_text_images(source, ["1", "2", "3"], root / "out")

        with pytest.raises(UserError, match="damaged"):
            fetch(b"<html>Please log in</html>")
        assert not (root / RECORDED).exists()
        np.save(good := io.BytesIO(), np.eye(3))
        fetch(good.getvalue())
        assert yaml.safe_load((root / RECORDED).read_text()) == {url: hashlib.sha256(good.getvalue()).hexdigest()}
        fetch(b"changed, but this site has its copy")
        shutil.rmtree(root / ".controlarm")
        with pytest.raises(UserError, match="not the pinned"):
            fetch(b"changed")
        server.shutdown()
    with pytest.raises(UserError, match="names a commit"):
        parse_settings({"path": "a.pt", "url": url.replace("a" * 40, "main")}, RevisionFile, "source")


@pytest.mark.slow
def test_rows_of_the_coco_sample_are_recomputed_to_a_cosine_of_0_999(root, real_data):
    source = add_source(root, "sample", real_data / "coco-sample", False)
    for role, name in CACHES.items():
        cache = open_cache(real_data / "coco-sample" / name).float()
        rows = np.linspace(0, len(cache) - 1, 4).astype(int)
        if role.endswith("x"):
            files = raw_images(source, role)
            found = embed_images(load_encoder("dinov2"), [files[row] for row in rows]).rows
        else:
            texts = raw_texts(source, role)
            found = embed_texts(load_encoder("mpnet"), [text for row in rows for text in texts[row]]).rows
        expected = cache[rows].reshape(-1, 768)
        assert torch.cosine_similarity(torch.from_numpy(found), expected[~expected[:, 0].isnan()]).min() >= 0.999
