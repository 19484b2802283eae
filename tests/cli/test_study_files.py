"""A study belongs to its user: what `init`, `add` and `upgrade` write, and the copy of the package that it runs."""

import json
import shutil
import subprocess
import tarfile
from contextlib import chdir
from io import BytesIO

import pytest
from click.testing import CliRunner

from controlarm.cli import study_files
from controlarm.cli.archive import ARCHIVE, digests, read_archive, synchronise
from controlarm.cli.main import main
from tests.study import REPOSITORY, Study

ERRORS = "src/controlarm/errors.py"


def controlarm(folder, *arguments, ok=True):
    with chdir(folder):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    return result.output


@pytest.fixture
def study(tmp_path):
    controlarm(tmp_path, "init", "mon étude")
    return Study(tmp_path / "mon étude")


def changes(study):
    return sorted(line[3:] for line in study.run("git", "status", "--porcelain").splitlines())


def clone(study, folder):
    study.run("git", "clone", "--depth=1", study.root.as_uri(), folder)
    return Study(folder)


def test_a_new_study_is_small_and_always_the_same(study, tmp_path):
    tracked = study.run("git", "ls-files").splitlines()
    assert len(tracked) <= 50
    assert {"README.md", ARCHIVE} <= set(tracked)
    assert not (study.root / "studies").exists()
    assert changes(study) == []
    controlarm(tmp_path, "init", "other")
    assert (tmp_path / "other" / ARCHIVE).read_bytes() == (study.root / ARCHIVE).read_bytes()
    assert "not empty" in controlarm(study.root, "init", ".", ok=False)


def test_init_nests_no_repository_unseen(tmp_path):
    Study(tmp_path).run("git", "init")
    assert "inside the git repository" in controlarm(tmp_path, "init", "papers/study", ok=False)
    assert not (tmp_path / "papers").exists()
    (tmp_path / ".gitignore").write_text("/papers/study/\n")
    controlarm(tmp_path, "init", "papers/study")


def test_a_further_study_is_added_when_asked_for(study):
    controlarm(study.root, "add", "families")
    assert {path.parent.name for path in study.root.glob("studies/*/dvc.yaml")} == {"families"}
    assert "there already" in controlarm(study.root, "add", "families", ok=False)
    study.commit()
    controlarm(study.root, "upgrade")
    assert changes(study) == []


def test_an_edit_of_the_copy_reaches_a_clone_and_git_undoes_it(study, tmp_path):
    study.edit(ERRORS, "\n\n", "\n\nprint('the own copy')\n")
    assert "now holds your edit" in study.run("controlarm", "share")
    assert changes(study) == [ARCHIVE]
    study.commit()
    other = clone(study, tmp_path / "clone")
    assert "the own copy" in other.run("controlarm", "share")
    assert changes(other) == []
    study.run("git", "reset", "--hard", "HEAD^")
    assert "the own copy" not in study.run("controlarm", "share")


def test_an_edit_is_not_lost_when_the_archive_changes_too(study):
    study.edit(ERRORS, "\n\n", "\n\n# first\n")
    synchronise(study.root)
    study.edit(ERRORS, "first", "second")
    study.run("git", "restore", ARCHIVE)
    assert f"both {ERRORS} and" in study.run("controlarm", "share", ok=False)
    assert "second" in (study.root / ERRORS).read_text()


def test_a_missing_file_is_unpacked_again_and_a_bad_archive_is_named(study):
    (study.root / ERRORS).unlink()
    synchronise(study.root)
    assert (study.root / ERRORS).exists()
    assert changes(study) == []
    (study.root / ARCHIVE).write_text("version https://git-lfs.github.com/spec/v1")
    assert "cannot unpack" in study.run("controlarm", "share", ok=False)
    (study.root / ARCHIVE).unlink()
    assert "is missing" in study.run("controlarm", "share", ok=False)


@pytest.mark.parametrize("name", [ERRORS, "dvc.yaml", "stages/fit.py"])
def test_an_upgrade_stops_at_an_edited_file(study, name):
    study.edit(name, "\n\n", "\n\n# mine\n")
    synchronise(study.root)
    study.commit()
    assert name in controlarm(study.root, "upgrade", ok=False)
    assert changes(study) == []
    controlarm(study.root, "upgrade", "--set-aside")
    assert "# mine" not in (study.root / name).read_text()
    assert "# mine" in next(study.root.glob(f".controlarm/set-aside/*/{name}")).read_text()


def test_an_upgrade_replaces_only_what_was_shipped(study, monkeypatch):
    controlarm(study.root, "share", "embeddings")
    study.set("params.yaml", profile="smoke")
    (study.root / "conf/source/published.yaml").unlink()
    mine = ["stages/mine.py", "studies/mine/notes.txt", "src/mine.py", "src/controlarm/mine.py", "methods/mine.py"]
    for name in mine:
        (study.root / name).parent.mkdir(parents=True, exist_ok=True)
        (study.root / name).write_text("# mine\n")
    synchronise(study.root)
    study.commit()

    later = study_files._installed_files() | {ERRORS: b"# later\n", "conf/new.yaml": b"", "methods/new.py": b""}
    del later["stages/record.py"]
    monkeypatch.setattr(study_files, "_installed_files", lambda: later | {"stages/mine.py": b""})
    assert "stages/mine.py" in controlarm(study.root, "upgrade", ok=False)
    monkeypatch.setattr(study_files, "_installed_files", lambda: later)
    controlarm(study.root, "upgrade")
    assert changes(study) == ["conf/new.yaml", ARCHIVE, "stages/record.py"]
    assert all((study.root / name).read_text() == "# mine\n" for name in mine)
    assert (study.root / ERRORS).read_bytes() == b"# later\n"
    assert "src/controlarm/mine.py" in read_archive(study.root)


def test_the_record_of_the_first_release_is_true_and_serves_a_study_without_history(tmp_path):
    released = subprocess.run(["git", "archive", "2349e17"], cwd=REPOSITORY, capture_output=True)
    if released.returncode:
        pytest.skip("this checkout lacks the first release")
    shipped = json.loads((study_files.ASSETS / "shipped-0.1.0.json").read_bytes())["files"]
    with tarfile.open(fileobj=BytesIO(released.stdout)) as tar:
        files = {name: tar.extractfile(name).read() for name in shipped}
    assert digests(files) == shipped
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    study = Study(tmp_path)
    study.run("git", "init")
    study.edit(ERRORS, "\n\n", "\n\n# mine\n")
    study.commit()
    assert f"changes to {ERRORS}, so" in controlarm(tmp_path, "upgrade", ok=False)
    (tmp_path / ERRORS).write_bytes(files[ERRORS])
    controlarm(tmp_path, "upgrade")
    assert not [name for name in study.run("git", "ls-files").splitlines() if name.startswith("src/")]
    assert not study.run("git", "ls-files", "--others", "--modified", "--exclude-standard")
    shutil.rmtree(tmp_path / "src")
    assert "rewrites/corpus: stays" in study.run("controlarm", "share")
