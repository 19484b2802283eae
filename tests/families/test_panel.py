import shutil

import pytest
import yaml

from controlarm.errors import UserError
from controlarm.sources.settings import Source
from controlarm.sources.world import World
from controlarm.studies.families.design import load_design
from controlarm.studies.families.panel import load_panel
from tests.study import REPOSITORY

DEMO = Source(world=World())
OTHER = {"family": "Other", "architecture": "other", "objective": "other", "data": "other", "paired": False}
RESNET = OTHER | {"architecture": "Convolutional network", "objective": "supervised-classification"}


@pytest.fixture
def load(tmp_path):
    def with_vision(model, declared, without=(), source=DEMO):
        encoders = yaml.safe_load((REPOSITORY / "conf/encoders.yaml").read_bytes())
        panel = yaml.safe_load((REPOSITORY / "studies/families/conf/panel.yaml").read_bytes())
        encoders["added"] = encoders["resnet-50"] | {"model": model, "pooling": "pooler"}
        panel["vision"] = {name: each for name, each in panel["vision"].items() if name not in without}
        panel["vision"]["added"] = declared
        (tmp_path / "conf").mkdir(exist_ok=True)
        (tmp_path / "conf/encoders.yaml").write_text(yaml.safe_dump(encoders))
        (tmp_path / "panel.yaml").write_text(yaml.safe_dump(panel))
        return load_panel(tmp_path / "panel.yaml", source, tmp_path)

    return with_vision


@pytest.mark.parametrize(
    ("model", "declared", "without", "message"),
    [
        ("microsoft/resnet-50", OTHER, (), "sizes or poolings of one family"),
        ("./models/resnet-18", OTHER, (), "sizes or poolings of one family"),
        ("./dinov2-with-registers-base", OTHER, ("dinov2",), "not new"),
        ("other/resnet101", OTHER, (), "sizes or poolings of one family"),
        ("google/vit-large-patch32-384", OTHER, (), "sizes or poolings of one family"),
        ("./renamed", RESNET, (), "sizes or poolings of one family"),
        (
            "microsoft/resnet-18",
            RESNET | {"family": "res-net"},
            ("vit-b32",),
            "2 new vision families, and the panel has 1",
        ),
        ("facebook/dinov2-small", OTHER, ("dinov2",), "not new"),
        ("./renamed", OTHER | {"family": "DINOv2"}, (), "different roles"),
        ("openai/clip-vit-base-patch32", OTHER, (), "trained on image-text pairs"),
        ("./mine", OTHER | {"paired": True}, (), "role: positive_control"),
        ("./mine", OTHER | {"paired": True, "role": "positive_control"}, ("vit-b32",), "the panel has 1"),
        ("./mine", {"family": "Mine"}, (), "paired: Field required"),
    ],
)
def test_the_panel_refuses_what_is_not_a_new_unpaired_family(load, model, declared, without, message):
    with pytest.raises(UserError, match=message):
        load(model, declared, without)


def test_an_encoder_of_the_sources_own_study_is_not_new(load):
    with pytest.raises(UserError, match="gpt2 is of a family that the overlap study uses"):
        load("./mine", OTHER, source=Source(world=World(), encoders={"y": "gpt2"}))


@pytest.mark.parametrize(
    ("model", "declared", "roles"),
    [
        ("facebook/vit-mae-base", OTHER, {"new", "development"}),
        ("microsoft/resnet-18", RESNET | {"family": "ResNet"}, {"new", "development"}),
        ("openai/clip-vit-base-patch32", OTHER | {"paired": True, "role": "positive_control"}, {"positive_control"}),
    ],
)
def test_every_pair_is_crossed_and_labelled(load, model, declared, roles):
    crossings = load(model, declared).crossings
    assert len(crossings) == 12
    assert {crossing.role for crossing in crossings if crossing.vision.name == "added"} == roles


def test_real_data_get_the_profile_that_needs_the_lock(tmp_path):
    study = tmp_path / "studies/families"
    shutil.copytree(REPOSITORY / "conf", tmp_path / "conf")
    shutil.copytree(REPOSITORY / "studies/families/conf", study / "conf")
    (tmp_path / ".dvc").mkdir()
    for source, purpose in ("demo", "exploratory"), ("published", "confirmatory"):
        (study / "params.yaml").write_text(f"source: {source}\nprofile: auto\n")
        assert load_design(study).profile.purpose == purpose
