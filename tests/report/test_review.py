"""From raw images and texts to a reviewed, registered study, as a user does it."""

import numpy as np
import polars as pl
import pytest
import yaml

from tests.embeddings.tiny import tiny_entry
from tests.masks.planted import write_planted
from tests.report.browser import chromium
from tests.study import new_study

pytestmark = pytest.mark.slow

DETECTORS = {"bytes": True, "phash": 6, "cosine": 0.9999}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("near")
    study = new_study(folder / "mon étude")
    entries = {kind: tiny_entry(kind, study.root / kind, model=f"./{kind}") for kind in ("vit", "bert")}
    (study.root / "conf/encoders.yaml").write_text(yaml.safe_dump(entries))
    encoders = "--x-encoder", "vit", "--y-encoder", "bert"
    study.run("controlarm", "source", "add", "mine", write_planted(folder / "data"), *encoders)
    study.set("params.yaml", source="mine", profile="confirmatory")
    aligner = {"clusters": 3, "restarts": 1, "batch_size": 32, "iterations": 1}
    study.set("conf/profile/confirmatory.yaml", near_duplicates=DETECTORS, aligner=aligner, selection_seeds=[1000])
    study.repro("review")
    return study


@pytest.fixture
def page(study):
    with chromium() as browser:
        yield browser.new_page()


def test_decisions_made_in_a_browser_become_precision_by_band(study, page, tmp_path):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((study.root / "data/review/pairs.html").as_uri())
    count = page.locator(".pair").count()
    assert count >= 6
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 2 * count
    markup = page.evaluate("document.body.innerHTML.replace(/data:image[^\"]*/g, '')")
    assert not [word for word in (*DETECTORS, "band", "score", ".png", "Scene") if word in markup]
    assert page.locator("#save").is_disabled()

    identical = page.locator(".pair").evaluate_all(
        "(pairs) => pairs.map((pair) => new Set([...pair.querySelectorAll('img')].map((i) => i.src)).size == 1)"
    )
    for same in identical[:-1]:
        page.keyboard.press("1" if same else "2")
    page.reload()
    assert page.get_by_role("status").inner_text() == f"{count - 1} of {count} decided"
    page.get_by_role("button", name="Same" if identical[-1] else "Different").click()
    with page.expect_download() as download:
        page.locator("#save").click()
    download.value.save_as(study.root / "decisions.json")
    assert not errors
    assert {url.partition(":")[0] for url in requests} <= {"file", "data", "blob"}

    study.run("controlarm", "review", "decisions.json")
    assert study.repro("review") == {"review"}
    table = pl.read_csv(study.root / "metrics/near_duplicates/precision.csv").filter("matched")
    assert table.filter(detector="bytes").select("same", "precision", "low").row(0) == (2, 1, 0.1581)
    assert table.filter(detector="phash").select("same", "different").sum().row(0) == (4, 2)
    untracked = study.run("git", "status", "--porcelain", "--untracked-files=all")
    assert "decisions" not in untracked
    assert "pairs.html" not in untracked


def test_computed_caches_are_recorded_and_the_lock_freezes_the_thresholds(study):
    chunks = {path: path.stat().st_mtime_ns for path in study.root.glob(".controlarm/embeddings/*")}
    study.run("controlarm", "precision", "--assume")
    study.run("controlarm", "lock", "--accept-margin", "0.02", "--reason", "the smallest change that matters")
    assert chunks.items() <= {path: path.stat().st_mtime_ns for path in chunks}.items()
    record = study.json("data/embeddings/validation_y/cache.json")["encoder"]
    assert (record["name"], record["pooling"], record["text"]["max_tokens"]) == ("bert", "mean", 64)
    assert study.json("data/embeddings/validation_y/ids.json")["item_ids"] == [f"v{number}" for number in range(10)]
    assert np.load(study.root / "data/embeddings/train_x/cache.npy").shape == (30, 16)
    assert np.load(study.root / "data/selection/queries.npz")["group"][-1] == 8

    study.set("conf/profile/confirmatory.yaml", near_duplicates={"phash": 7})
    assert "method.threshold: 6 -> 7" in study.run("dvc", "repro", "fit", ok=False)
