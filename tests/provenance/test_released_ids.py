"""Values of release 0.1.0. If one changed, masks or fits would too, or results that were seen could be locked again."""

import ast
from types import SimpleNamespace

from controlarm.fits.seen import Data
from controlarm.provenance.streams import stream
from controlarm.sources.settings import load_source
from tests.study import REPOSITORY
from tests.tasks import paper_task

STREAMS = (
    "batches, bootstrap, centre matching, collate, corpora, error sample, fit/centre matching, fit/clusters, "
    "fit/refinement, fit/x/read-out, fit/y/read-out, floor, gate, halves, hard negatives, other images, "
    "permuted targets, queries, rating sample, relabellings, review, shift, shift/control, shift/missing, "
    "simulated negatives, simulated ratings, stand-in, subset/train_x, subset/train_y, texts, validation, words, "
    "world, world/alterations, world/captions, world/copies, world/encoder, world/metadata, world/noise, world/scenes"
)


def test_random_streams_keep_their_names_and_draws():
    names = {
        "/".join(part.value for part in call.args if isinstance(part, ast.Constant) and isinstance(part.value, str))
        for path in REPOSITORY.glob("src/**/*.py")
        for call in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "stream"
    }
    assert set(STREAMS.split(", ")) - names == set()
    assert stream(3, "fit", "x", "clusters", 2).integers(10**9, size=2).tolist() == [120644986, 345798865]


def test_a_fit_keeps_its_outcome_id():
    settings = {"clusters": 30, "restarts": 30, "batch_size": 10000, "iterations": 100, "solvers": "fast"}
    found = paper_task(range(50), range(70), 100, **settings).outcome_id("abcd")
    assert found == "c2215a22b51c812639d9da69f56c289dc07dc035fcd56a85afea14c0dfdc2dc7"


def test_a_family_keeps_its_outcome_id():
    data = Data.of(REPOSITORY, load_source("demo", REPOSITORY), SimpleNamespace(row_identity_sha256="rows", masks=[]))
    assert "7a02d0f5bdb527e37b8d470806957209fb16ff30d8398bf45ae8329e9bf9a198" in data.ids([["families", "x", "resnet"]])
