import hashlib
import json
import shutil
import uuid
from dataclasses import replace

import boto3
import pytest
from moto.server import ThreadedMotoServer

from controlarm.cli.schedule_check import check_schedule
from controlarm.masks.mask import read_mask, write_mask
from controlarm.provenance.formats import write_json
from controlarm.registry.revisions import SCHEDULE
from tests.study import Study

pytestmark = pytest.mark.slow

SECRET = "not-a-real-secret"
MASK = "data/masks/validation_clean.json"


@pytest.fixture
def bucket():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
    s3 = boto3.resource("s3", endpoint_url=f"http://127.0.0.1:{server.get_host_and_port()[1]}", **keys)
    yield s3.create_bucket(Bucket=uuid.uuid4().hex)
    server.stop()


def sign_in(site):
    site.run("dvc", "remote", "modify", "--local", "shared", "access_key_id", "dummy")
    site.run("dvc", "remote", "modify", "--local", "shared", "secret_access_key", SECRET)
    return site


@pytest.fixture
def sites(study, bucket, tmp_path):
    study.run("dvc", "remote", "add", "--default", "shared", f"s3://{bucket.name}")
    study.run("dvc", "remote", "modify", "shared", "endpointurl", bucket.meta.client.meta.endpoint_url)
    sign_in(study).commit()
    study.run("git", "clone", ".", tmp_path / "b")
    return study, sign_in(Study(tmp_path / "b"))


def key_of(path):
    md5 = hashlib.md5(path.read_bytes()).hexdigest()
    return f"files/md5/{md5[:2]}/{md5[2:]}"


def test_masks_reach_another_site_and_a_corrupted_object_is_refused_and_mended(sites, bucket):
    a, b = sites
    a.run("dvc", "push", "masks")
    good = (a.root / MASK).read_bytes()
    bucket.Object(key_of(a.root / MASK)).put(Body=good.replace(b'"train_y_indices": [', b'"train_y_indices": [0, '))
    b.run("dvc", "pull", "masks")
    assert [path.name for path in (b.root / "data").iterdir()] == ["masks"]
    refusal = b.run("controlarm", "verify", ok=False)
    assert f"{MASK} is corrupted" in refusal
    assert refusal.count("derived again") == 10

    assert "from the remote" in b.run("controlarm", "verify", "--mend")
    b.repro("masks")
    b.run("dvc", "push", "masks")
    assert (b.root / MASK).read_bytes() == good
    assert bucket.Object(key_of(a.root / MASK)).get()["Body"].read() == good

    mask = read_mask(b.root / MASK, None)
    write_mask(replace(mask, train_y_indices=mask.train_y_indices[1:]), b.root / "data/masks")
    assert "was edited" in b.run("controlarm", "verify", ok=False)
    b.set("conf/source/demo.yaml", world={"seed": 1})
    assert b.run("controlarm", "verify", ok=False).count("a mask for other rows") == 11


def test_private_data_leave_only_when_the_user_says_so(sites, bucket, tmp_path):
    a, _ = sites
    folder = shutil.copytree(a.root / "data/raw", a.root / "private")
    a.run("controlarm", "source", "add", "mine", folder)
    a.commit()
    a.run("controlarm", "run", "one")
    a.run("git", "init", "--bare", tmp_path / "hub")
    a.run("dvc", "exp", "push", tmp_path / "hub", "one")
    a.run("dvc", "push")
    pushed = {item.key for item in bucket.objects.all()}
    embeddings = {key_of(path) for path in a.root.glob("data/embeddings/*/rows.npy")}
    raw = {key_of(path) for path in [*folder.iterdir(), a.root / "data/identity.parquet"]}
    assert key_of(a.root / MASK) in pushed
    assert not pushed & (embeddings | raw)
    history = a.run("git", "-C", tmp_path / "hub", "log", "--all", "--patch", "--format=")
    assert "conf/source/mine.yaml" in history
    assert "b/private/" not in history
    assert SECRET not in history + json.dumps(a.json("data/records/original/seed-0.json"))

    a.run("controlarm", "share", "embeddings")
    a.run("dvc", "push")
    assert {item.key for item in bucket.objects.all()} & (embeddings | raw) == embeddings


def test_verify_holds_the_schedule_against_the_settings_and_the_fits(study):
    def passes(**changes):
        write_json(study.root / SCHEDULE, schedule | changes)
        return check_schedule(study.root, "overlap", study.root)[0]

    schedule, index = study.json(SCHEDULE), study.json("data/fits/index.json")
    failure = {"name": index["fits"][0]["name"], "error": "It broke.", "log": ""}
    assert passes()
    assert [passes(outcomes=[]), passes(failures=[failure]), passes(failures=7)] == [False] * 3
    index["fits"][0]["error"] = failure["error"]
    write_json(study.root / "data/fits/index.json", index | {"failed_attempt": 0})
    assert (passes(), passes(failures=[failure], failed_attempt=0)) == (False, True)
    shutil.rmtree(study.root / "data/fits")
    assert passes() is None


def test_verify_recomputes_the_reported_numbers(study):
    study.edit("data/records/original/seed-0.json", '"fit": ', '"fit": 9')  # as after a refit: only times differ
    assert "summary.json: recomputed" in study.run("controlarm", "verify")
    study.edit("metrics/summary.json", "0.", "0.0")
    study.edit("plots/report.html", "400", "401")
    study.edit("metrics/near_duplicates/found.csv", "\n", "\n1\n")
    study.edit(SCHEDULE, "a blind pilot", "nothing")
    (study.root / "metrics/tables/extra.csv").touch()
    (study.root / "plots/data/recall.csv").unlink()
    shutil.rmtree(study.root / "data/embeddings")  # as at a site that pulled the fits
    study.commit()
    output = study.run("controlarm", "verify", ok=False)
    assert output.count("is not what the stored results") == 6
    assert "unchecked the stage plan needs data/embeddings" in output
    assert study.run("git", "status", "--porcelain") == ""
    (study.root / "data/fits/original/seed-0/ranks.npz").write_bytes(b"rot")
    assert "ranks.npz does not have its recorded SHA-256" in study.run("controlarm", "verify", ok=False)
