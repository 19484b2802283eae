import pytest
from click.testing import CliRunner

from controlarm.cli.main import main
from controlarm.cli.overrides import checked_overrides
from controlarm.cli.study_files import install_files


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mon étude")
    install_files(folder)
    return folder


def refusal(*arguments):
    result = CliRunner().invoke(main, arguments)
    assert isinstance(result.exception, SystemExit)
    return result.output.splitlines()[-1]


def settings(root):
    return {path: path.read_bytes() for path in root.rglob("*.yaml")}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("profile=nope", "choose from: confirmatory"),
        ("source=nope", "choose from: demo"),
        ("profil=smoke", "the keys are source"),
        ("margin", "is not KEY=VALUE"),
        ("aligner.iteration=3", "does not fit conf/profile/pilot.yaml"),
        ("fit_seeds=[1,", "does not fit"),
        ("fit_seeds=1,2", "does not fit"),
        ("aligner.clusters=-1", "aligner.clusters"),
        ("conf/source/demo.yaml:world.images=many", "world.images"),
        ("{root}/params.yaml:source=nope", "names no settings file"),
    ],
)
def test_a_slip_in_an_override_changes_and_records_nothing(root, monkeypatch, override, message):
    monkeypatch.chdir(root)
    before = settings(root)
    assert message in refusal("run", "first", "-S", override.format(root=root))
    assert settings(root) == before
    assert not (root / "revisions").exists()


def test_a_profile_key_goes_to_the_profile_that_the_run_will_use(root):
    assert checked_overrides(root, ["fit_seeds=[0,1]", "profile=smoke"])[0] == [
        "params.yaml:profile=smoke",
        "conf/profile/smoke.yaml:fit_seeds=[0,1]",
    ]


def test_a_folder_that_is_no_study_cannot_be_locked(root, monkeypatch):
    (root / "studies/mine").mkdir(parents=True)
    monkeypatch.chdir(root / "studies/mine")
    assert "not one of controlarm's studies" in refusal("lock", "--reason", "none")


def test_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs git; install it" in refusal("init", str(tmp_path / "study"))


def test_a_misspelt_command_gets_the_nearest():
    assert "Did you mean 'verify'?" in refusal("verfy")
