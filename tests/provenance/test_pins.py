import pytest

from controlarm.errors import UserError
from controlarm.provenance.pins import check_place
from controlarm.sources.add import add_source
from controlarm.studies.pretraining.pool import add_pool


@pytest.fixture
def root(tmp_path):
    for folder in ".dvc", "data/raw", "studies/pretraining/data/corpora":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "studies/pretraining/dvc.yaml").touch()
    return tmp_path


@pytest.mark.parametrize("place", ["..", ".", "studies", "studies/pretraining"])
def test_a_place_may_not_hold_a_study(root, place):
    with pytest.raises(UserError, match="holds the study itself"):
        check_place(root / place, root)


def test_nothing_is_pinned_where_dvc_would_delete_it(root):
    study = root / "studies/pretraining"
    (table := study / "data/corpora/mine.csv").write_text("source_id,text\n1,A cat.\n")
    with pytest.raises(UserError, match="`dvc repro` deletes"):
        add_source(root, "mine", root / "data/raw", replace=False)
    with pytest.raises(UserError, match="`dvc repro` deletes"):
        add_pool(study, "mine", table, replace=False)
    assert not list(root.rglob("mine.yaml"))
    for place in "mine/data", "database", "../data":
        check_place(root / place, root)
