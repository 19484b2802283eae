import shutil
from dataclasses import replace

from controlarm.masks.selection import Selection
from controlarm.provenance.git import author, git
from controlarm.registry.revisions import Revision, keep
from controlarm.studies.families.design import load_design
from controlarm.studies.families.seen import families_seen, outcomes_of
from tests.study import REPOSITORY

SELECTION = Selection("rows", [], {}, {})


def test_a_family_is_seen_through_the_overlap_study_and_through_an_experiment(tmp_path):
    study = tmp_path / "studies/families"
    shutil.copytree(REPOSITORY / "conf", tmp_path / "conf")
    shutil.copytree(REPOSITORY / "studies/families/conf", study / "conf")
    (study / "params.yaml").write_text("source: demo\nprofile: auto\n")
    (tmp_path / ".dvc").mkdir()
    git(tmp_path, "init")
    git(tmp_path, "commit", "--allow-empty", "--message", "Start", **author(tmp_path))
    design = load_design(study)
    members = {member.name: outcomes_of(member, SELECTION) for member in design.panel.members}

    def visible():
        seen = families_seen(study, design.source, SELECTION)
        return {name for name, outcomes in members.items() if any(each.outcomes & outcomes for each in seen)}

    data = design.source.model_dump(mode="json") | {"encoders": {"x": "vit-b16"}}
    elsewhere = Revision("a", "commit", "date", {"data": data | {"world": {"seed": 9}}}, {}, ["fit"])
    keep(tmp_path, elsewhere)
    assert visible() == set()
    keep(tmp_path, replace(elsewhere, name="b", id="b", settings={"data": data}))
    assert visible() == {"vit-b32"}
    keep(tmp_path, Revision("c", "commit", "date", {}, {}, sorted(members["gpt2"]), study="families"))
    assert visible() == {"vit-b32", "gpt2"}
