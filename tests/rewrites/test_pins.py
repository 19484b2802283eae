"""A pin lets a second site check its files, and lets no reader of git confirm a guess at a passage."""

import hashlib
import shutil
from pathlib import Path

import pytest
import yaml

from controlarm.cli.preflight import check_pinned_files
from controlarm.errors import UserError
from controlarm.studies.rewrites.add import add_files
from controlarm.studies.rewrites.attached import FILE, attached_files, attached_pins
from controlarm.studies.rewrites.corpus.source import load_source
from tests.study import REPOSITORY, Study

NOTE = "The patient in bed 4 has measles."


@pytest.fixture
def new_site(tmp_path, monkeypatch):
    """Enters a new site, which is a clone of the present one if it is given that one's folder."""

    def enter(name, origin=REPOSITORY / "studies/rewrites"):
        folder = tmp_path / name / "studies/rewrites"
        shutil.copytree(origin / "conf", folder / "conf")
        for file in "params.yaml", "dvc.yaml":
            shutil.copy(origin / file, folder)
        (tmp_path / name / ".dvc").mkdir()
        monkeypatch.chdir(folder)
        return folder

    return enter


def pairs_in(folder, *originals):
    """A file for each passage."""
    folder.mkdir()
    for at, text in enumerate(originals):
        (folder / f"{at}.csv").write_text(f"doc_id,original,rewrite\n{at},{text},Somebody is ill.\n")
    return folder


def use_source(folder):
    add_files("source", "mine", folder, replace=False)
    Study(Path()).set("params.yaml", source="mine")


@pytest.fixture
def note(tmp_path):
    (tmp_path / "note.txt").write_text(NOTE)
    return tmp_path / "note.txt"


@pytest.mark.parametrize("others", [[], ["A second note."]])
def test_a_right_guess_at_one_passage_gives_none_of_the_pins(new_site, tmp_path, note, others):
    found = []
    for site, rest in ("owner", others), ("guesser", ["A wrong guess."] * len(others)):
        new_site(site)
        add_files("corpus", "note", note, replace=False)
        use_source(pairs := pairs_in(tmp_path / f"pairs of the {site}", NOTE, *rest))
        add_files("corpus", "note", note, replace=False)
        pins = [*load_source("mine").files, *(attached_pins("corpus", each)["note"][0] for each in ("demo", "mine"))]
        found.append({pin.sha256 for pin in pins})
        assert not found[-1] & {hashlib.sha256(file.read_bytes()).hexdigest() for file in (note, pairs / "0.csv")}
    assert not found[0] & found[1]


def test_a_second_site_takes_the_same_files_and_no_others(new_site, tmp_path, note):
    first = new_site("first")
    use_source(pairs := pairs_in(tmp_path / "pairs", NOTE, "A second note."))
    add_files("corpus", "note", note, replace=False)
    second = new_site("second", first)
    with pytest.raises(UserError, match="already pins other files"):
        add_files("source", "mine", pairs_in(tmp_path / "others", NOTE, "Another note."), replace=False)
    with pytest.raises(UserError, match="add the source first"):
        add_files("corpus", "note", note, replace=False)
    add_files("source", "mine", pairs, replace=False)
    add_files("corpus", "note", note, replace=False)
    assert attached_files("corpus", "mine") == {"note": [note]}
    assert all((first / name).read_bytes() == (second / name).read_bytes() for name in (FILE, "conf/source/mine.yaml"))


def test_the_error_for_a_changed_file_holds_no_plain_hash_since_the_ledger_keeps_it(new_site, note):
    new_site("site")
    add_files("corpus", "note", note, replace=False)
    add_files("corpus", "note", note, replace=False)
    check_pinned_files(Path())
    note.write_text(NOTE.upper())
    for check in lambda: check_pinned_files(Path()), lambda: attached_files("corpus", "demo"):
        with pytest.raises(UserError, match="has changed") as refusal:
            check()
        assert not any(hashlib.sha256(text.encode()).hexdigest() in str(refusal.value) for text in (NOTE, NOTE.upper()))


def test_a_plain_pin_of_the_first_release_holds_until_it_is_replaced(new_site, note):
    new_site("site")
    plain = hashlib.sha256(note.read_bytes()).hexdigest()
    Path(FILE).write_text(yaml.safe_dump({"corpus": {"demo": {"note": [{"file": note.name, "sha256": plain}]}}}))
    for replace in False, True:
        add_files("corpus", "note", note, replace)
        assert attached_files("corpus", "demo") == {"note": [note]}
        assert (plain in Path(FILE).read_text()) != replace
