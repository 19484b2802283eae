import zipfile

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from controlarm.embeddings import embed, models
from controlarm.embeddings.embed import embed_images, embed_texts
from controlarm.embeddings.encoders import Encoder, load_encoder
from controlarm.embeddings.image_files import list_images
from controlarm.embeddings.revisions import folder_revision
from controlarm.errors import UserError
from controlarm.settings import read_yaml
from tests.embeddings.tiny import IMAGE, picture, saved, tiny_encoder
from tests.study import REPOSITORY

TEXTS = ["A dog.", "Two cats on a long red sofa.", "A dog.", "x", "Three birds", "long " * 40, "b" * 62, "c" * 63]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for number in range(7):
        picture(number).save(tmp_path / f"images/{number}.png")
    return tmp_path / "images"


@pytest.mark.parametrize(
    ("kind", "pooling"), [("bert", "mean"), ("bert", "first"), ("bert", "pooler"), ("gpt2", "last"), ("t5", "mean")]
)
def test_texts_equal_the_plain_model_run_on_one_text_at_a_time(kind, pooling, tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "TEXTS_IN_CHUNK", 4)
    embedded = embed_texts(tiny_encoder(kind, tmp_path, pooling=pooling), TEXTS)
    model = (transformers.T5EncoderModel if kind == "t5" else transformers.AutoModel).from_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    for text, row in zip(TEXTS, embedded.rows, strict=True):
        with torch.no_grad():
            output = model(input_ids=tokenizer(text, truncation=True, max_length=64, return_tensors="pt").input_ids)
        states = output.last_hidden_state[0]
        pooled = {"mean": states.mean(0), "first": states[0], "last": states[-1]}
        np.testing.assert_allclose(row, output.pooler_output[0] if pooling == "pooler" else pooled[pooling], atol=1e-5)
    assert embedded.record["texts_cut"] == 2
    assert str(tmp_path) not in str(embedded.record)


@pytest.mark.parametrize("kind", ["vit", "resnet"])
def test_images_equal_the_plain_model_and_processor_from_a_folder_or_a_zip(kind, folder, tmp_path):
    encoder = tiny_encoder(kind, tmp_path / "model", pooling="first" if kind == "vit" else "mean")
    processor = transformers.ViTImageProcessorPil(size=32, image_mean=IMAGE["mean"], image_std=IMAGE["std"])
    with torch.no_grad():
        pixels = processor([picture(number) for number in range(7)], return_tensors="pt")
        output = transformers.AutoModel.from_pretrained(encoder.model)(**pixels)
    expected = output.last_hidden_state[:, 0] if kind == "vit" else output.pooler_output.flatten(1)
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as zipped:
        for path in folder.iterdir():
            zipped.write(path, f"inner/{path.name}")
        zipped.writestr("__MACOSX/inner/._0.png", "not an image")
    for place in folder, tmp_path / "images.zip":
        np.testing.assert_allclose(embed_images(encoder, list_images(place)).rows, expected, atol=1e-4)
    halved = embed_images(encoder.model_copy(update={"precision": "bfloat16"}), list_images(folder))
    assert torch.cosine_similarity(torch.from_numpy(halved.rows), expected).min() > 0.999


def test_a_killed_run_repeats_no_finished_chunk_and_a_changed_image_is_not_mistaken(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "IMAGES_IN_CHUNK", 2)
    encoder, files, store = tiny_encoder("vit", tmp_path / "model"), list_images(folder), tmp_path / "store"
    whole, original, computed = embed_images(encoder, files).rows, models.Model.of_pixels, []

    def counted(model, pixels):
        computed.append(len(pixels))
        if len(computed) == 3:
            raise KeyboardInterrupt
        return original(model, pixels)

    monkeypatch.setattr(models.Model, "of_pixels", counted)
    with pytest.raises(KeyboardInterrupt):
        embed_images(encoder, files, store)
    for _ in range(2):
        np.testing.assert_array_equal(embed_images(encoder, files, store).rows, whole)
    np.testing.assert_array_equal(embed_images(encoder, files + files[::-1], store).rows, [*whole, *whole[::-1]])
    assert computed[3:] == [2, 1]

    picture(0).save(folder / "6.png")
    np.testing.assert_allclose(embed_images(encoder, files, store).rows[6], whole[0], atol=1e-5)
    assert computed[5:] == [1]
    assert not np.allclose(
        embed_images(encoder.model_copy(update={"pooling": "first"}), files, store).rows[0], whole[0]
    )
    for path in store.iterdir():
        path.write_bytes(path.read_bytes()[:50])
    np.testing.assert_array_equal(embed_images(encoder, files, store).rows[:6], whole[:6])


def test_every_unreadable_image_is_listed(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "IMAGES_IN_CHUNK", 2)
    (folder / "2.png").write_bytes(saved(picture(2), "JPEG")[:-200])
    (folder / "4.png").write_bytes(b"")
    (folder / "6.png").write_text("<html>Not found</html>")
    with pytest.raises(
        UserError, match=r"3 of the images .*images/2.png .*images/4.png \(not an image\), images/6.png"
    ):
        embed_images(tiny_encoder("vit", tmp_path / "model"), list_images(folder))


def test_weights_that_are_unpinned_changed_or_missing_are_refused(tmp_path):
    encoder = tiny_encoder("bert", tmp_path)
    with pytest.raises(UserError, match=f"revision: {encoder.revision}"):
        embed_texts(encoder.model_copy(update={"revision": None}), TEXTS)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"num_hidden_layers": 1', '"num_hidden_layers": 2'))
    with pytest.raises(UserError, match="not pinned to the present files"):
        embed_texts(encoder, TEXTS)
    with pytest.raises(UserError, match="would be random"):
        embed_texts(encoder.model_copy(update={"revision": folder_revision(tmp_path)}), TEXTS)


@pytest.mark.parametrize("revision", [None, "model", "a" * 40])
def test_a_folder_cannot_pass_for_a_pinned_hugging_face_model(revision, tmp_path, monkeypatch):
    encoder = tiny_encoder("bert", tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=r"write it as \./model"):
        embed_texts(encoder.model_copy(update={"model": "model", "revision": revision}), TEXTS)


def test_input_that_does_not_fit_the_encoder_is_explained(folder, tmp_path):
    text, image = tiny_encoder("bert", tmp_path / "text"), tiny_encoder("vit", tmp_path / "image")
    for path in (tmp_path / "text").glob("tokenizer*"):
        path.unlink()
    bare = text.model_dump() | {"revision": folder_revision(tmp_path / "text")}
    cases = {
        "row 1": lambda: embed_texts(text, ["a", " "]),
        "choose a text encoder": lambda: embed_texts(image, TEXTS),
        "no tokenizer files": lambda: embed_texts(Encoder(**bare), TEXTS),
        "lower max_tokens": lambda: embed_texts(Encoder(**bare | {"text": {"max_tokens": 65}}), TEXTS),
        "does not take this input": lambda: embed_images(
            Encoder(**image.model_dump() | {"image": IMAGE | {"size": 64}}), list_images(folder)
        ),
        "choose from: dinov2": lambda: load_encoder("dino", REPOSITORY),
    }
    for message, case in cases.items():
        with pytest.raises(UserError, match=message):
            case()


def test_every_listed_encoder_is_pinned_to_a_commit():
    for name in read_yaml(REPOSITORY / "conf/encoders.yaml"):
        assert len(load_encoder(name, REPOSITORY).revision) == 40


def test_one_text_alone_gives_one_row(tmp_path):
    encoder = tiny_encoder("bert", tmp_path)
    np.testing.assert_array_equal(embed_texts(encoder, "kite").rows, embed_texts(encoder, ["kite"]).rows)


def test_the_published_recipe_turns_no_image_and_takes_one_that_is_cut_short(tmp_path):
    encoder, tags = tiny_encoder("vit", tmp_path / "model"), Image.Exif()
    tags[0x0112] = 6  # turn by a quarter
    plain = saved(picture(0), "JPEG")
    for name, content in {"a": plain, "b": saved(picture(0), "JPEG", exif=tags), "c": plain[:-40]}.items():
        (tmp_path / f"{name}.jpg").write_bytes(content)
    files = list_images(tmp_path)
    usual = embed_images(encoder, files[:2], tmp_path / "store").rows
    assert not np.allclose(*usual, atol=1e-4)
    np.testing.assert_allclose(
        embed_images(encoder, files[:2], tmp_path / "store", as_stored=True).rows, usual[[0, 0]], atol=1e-5
    )
    assert len(embed_images(encoder, files, as_stored=True).rows) == 3


def test_an_unreachable_hub_is_asked_once(monkeypatch):
    tries = []

    def refuse(*_, **__):
        tries.append(1)
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    monkeypatch.setattr("huggingface_hub.file_download.get_hf_file_metadata", refuse)
    encoder = Encoder(model="nobody/absent", revision="0" * 40, pooling="mean", text={"max_tokens": 8})
    with pytest.raises(UserError, match="cannot be reached, and this machine has no copy"):
        embed_texts(encoder, ["kite"])
    assert len(tries) == 1
