import pytest

from controlarm.errors import UserError
from controlarm.provenance.atomic import atomic_path, write_text
from controlarm.provenance.code import code_files
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import site_folder
from controlarm.provenance.streams import stream


def test_file_hash_matches_the_standard_vector(tmp_path):
    write_text(tmp_path / "abc", "abc")
    assert sha256_file(tmp_path / "abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_a_failed_write_keeps_the_old_file_and_leaves_no_scratch(tmp_path):
    path = tmp_path / "kept.txt"
    write_text(path, "old")
    with pytest.raises(OSError, match="full"), atomic_path(path) as scratch:
        scratch.write_text("ne")
        raise OSError("disk full")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_streams_repeat_and_differ_by_seed_and_by_name():
    draws = [stream(*path).integers(2**62) for path in [(0, "a"), (0, "a"), (1, "a"), (0, "b"), (0, "a", 0)]]
    assert draws[0] == draws[1]
    assert len(set(draws)) == 4


def test_a_record_of_a_later_format_is_refused(tmp_path):
    write_json(tmp_path / "r.json", {"format_version": 2, "value": 1})
    assert read_record(tmp_path / "r.json", 2) == {"value": 1}
    with pytest.raises(UserError, match="format version 2"):
        read_record(tmp_path / "r.json", 1)


def test_code_files_follow_indirect_and_late_imports_and_assets(tmp_path):
    files = {
        "stages/go.py": "import json\nfrom controlarm.a import one",
        "src/controlarm/__init__.py": "",
        "src/controlarm/a/__init__.py": "",
        "src/controlarm/a/one.py": "def f():\n    from controlarm.two import g",
        "src/controlarm/a/assets/one.html": "",
        "src/controlarm/two.py": "JOB = 'controlarm.job:run'",
        "src/controlarm/job.py": "",
    }
    unused = {"src/controlarm/a/other.py": "", "src/controlarm/a/assets/other.html": ""}
    for name, text in (files | unused).items():
        write_text(tmp_path / name, text)
    assert set(code_files(tmp_path, "stages.go")) == set(files)


def test_a_temporary_experiment_shares_the_site_folder(tmp_path):
    assert site_folder(tmp_path / ".dvc/tmp/exps/standalone/tmp1") == site_folder(tmp_path)
